package hetzner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
)

// scripted is an API with set replies, for what a stateful stand-in cannot be
// made to say. A collection without a reply is empty.
type scripted struct {
	*Provider
	replies sync.Map
}

type reply struct {
	status int
	body   string
}

func newScripted(t *testing.T) *scripted {
	s := &scripted{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	var err error
	provider, err := Connect(cloud.Account{Endpoint: server.URL}, cloud.Credentials{Token: "token"})
	require.NoError(t, err)
	s.Provider = provider.(*Provider)
	t.Cleanup(s.Close)
	return s
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := r.Method + " " + r.URL.Path
	if r.URL.Query().Get("page") == "2" {
		call += " page 2"
	}
	answer := reply{http.StatusOK, "{}"}
	if set, ok := s.replies.Load(call); ok {
		answer = set.(reply)
	} else if r.Method != http.MethodGet || strings.Count(r.URL.Path, "/") > 1 {
		answer = reply{http.StatusNotFound, `{"error":{"code":"not_found","message":"not found"}}`}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	fmt.Fprint(w, answer.body)
}

func (s *scripted) answer(call, body string) { s.replies.Store(call, reply{http.StatusOK, body}) }

func (s *scripted) refuse(call string, status int, fields string) {
	s.replies.Store(call, reply{status, `{"error":{` + fields + `}}`})
}

func (s *scripted) recount(t *testing.T) (ids []string) {
	listing, err := s.Recount(t.Context())
	require.NoError(t, err)
	require.True(t, listing.Known)
	for _, r := range listing.Resources {
		ids = append(ids, r.ID)
	}
	return ids
}

func key(id int) string {
	return fmt.Sprintf(`{"id":%d,"name":"key","labels":{"k3yard-cluster":"ours"}}`, id)
}

func TestRefusalsAreSortedByWhatCanMendThem(t *testing.T) {
	for _, c := range []struct {
		status int
		fields string
		want   error
		words  string
	}{
		{401, `"code":"unauthorized","message":"no"`, cloud.ErrCredentials, "no"},
		{403, `"code":"resource_limit_exceeded","message":"limit","details":{"limits":[{"name":"primary_ip_limit"}]}`, cloud.ErrLimit, "(primary_ip_limit)"},
		{412, `"code":"resource_unavailable","message":"none left"`, cloud.ErrSoldOut, "none left"},
		{422, `"code":"invalid_input","message":"unsupported location for server type"`, cloud.ErrSoldOut, "unsupported"},
		{422, `"code":"invalid_input","message":"invalid","details":{"fields":[{"name":"name","messages":["too long"]}]}`, cloud.ErrRefused, "(name: too long)"},
		{422, `"code":"service_error","message":"placement group 1 contains already 10 servers"`, cloud.ErrGroupFull, "10 servers"},
		{423, `"code":"protected","message":"protected"`, cloud.ErrProtected, "protected"},
	} {
		s := newScripted(t)
		s.refuse("POST /servers", c.status, c.fields)
		order := cloud.MachineOrder{Order: cloud.Order{Name: "node"}, Image: "debian-13"}
		order.ServerType = "cx23"
		_, err := s.CreateMachine(t.Context(), order)
		require.ErrorIs(t, err, c.want)
		assert.ErrorContains(t, err, c.words)
	}
}

func TestAnOrderOfUnknownOutcomeMakesTheListingUnknown(t *testing.T) {
	s := newScripted(t)
	assert.False(t, s.Listing().Known)
	s.recount(t)
	s.refuse("POST /ssh_keys", http.StatusGatewayTimeout, `"code":"timeout","message":"slow"`)
	require.ErrorContains(t, s.CreateSSHKey(t.Context(), cloud.Order{Name: "key"}, "k"), "slow")
	assert.False(t, s.Listing().Known)

	_, err := s.Refresh(t.Context())
	require.NoError(t, err)
	assert.True(t, s.Listing().Known)
}

func TestATakenNameIsAdoptedOnlyWithTheLabel(t *testing.T) {
	s := newScripted(t)
	s.refuse("POST /ssh_keys", http.StatusConflict, `"code":"uniqueness_error","message":"taken"`)
	s.answer("GET /ssh_keys", `{"ssh_keys":[`+key(1)+`]}`)
	require.ErrorIs(t, s.CreateSSHKey(t.Context(), cloud.Order{Name: "key", Owner: "another"}, "k"), cloud.ErrNameTaken)
	require.NoError(t, s.CreateSSHKey(t.Context(), cloud.Order{Name: "key", Owner: "ours"}, "k"))
	assert.Len(t, s.Listing().Resources, 1)
}

func TestAnItemThatPagingSkipsIsNotTakenForGone(t *testing.T) {
	s := newScripted(t)
	s.answer("GET /ssh_keys", `{"ssh_keys":[`+key(1)+`],"meta":{"pagination":{"page":1,"next_page":2}}}`)
	s.answer("GET /ssh_keys page 2", `{"ssh_keys":[`+key(2)+`,`+key(3)+`,`+key(4)+`]}`)
	assert.Equal(t, []string{"1", "2", "3", "4"}, s.recount(t))

	s.answer("GET /ssh_keys page 2", `{"ssh_keys":[`+key(3)+`]}`)
	s.answer("GET /ssh_keys/2", `{"ssh_key":`+key(2)+`}`)
	assert.ElementsMatch(t, []string{"1", "2", "3"}, s.recount(t), "2 was skipped, and 4 is gone")

	s.refuse("GET /ssh_keys page 2", http.StatusInternalServerError, `"code":"server_error","message":"down"`)
	listing, err := s.Recount(t.Context())
	require.Error(t, err)
	assert.False(t, listing.Known)
	assert.Len(t, listing.Resources, 3)
}

func TestAResourceNamedLikeAnIDDoesNotStandInForIt(t *testing.T) {
	s := newScripted(t)
	s.answer("GET /servers", `{"servers":[{"id":1,"name":"42"}]}`)
	exists, err := s.Exists(t.Context(), cloud.Resource{Kind: cloud.Machine, ID: "42"})
	require.NoError(t, err)
	assert.False(t, exists)
}

func TestPricesAreReadWithMoreKindsOfPrimaryThanFloatingIP(t *testing.T) {
	s := newScripted(t)
	kind := func(name, monthly string) string {
		return `{"type":"` + name + `","prices":[{"location":"fsn1","price_hourly":{"net":"0.001"},"price_monthly":{"net":"` + monthly + `"}}]}`
	}
	s.answer("GET /locations", `{"locations":[{"name":"fsn1"}]}`)
	s.answer("GET /pricing", `{"pricing":{"currency":"EUR","floating_ips":[`+kind("ipv4", "3")+`],"primary_ips":[`+kind("ipv6", "0")+`,`+kind("ipv4", "0.50")+`]}}`)
	catalogue, err := s.Catalogue(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "0.5", catalogue.Locations[0].IPv4.Monthly.String())
}

package gce

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func (s *site) keyWith(field, value string) string {
	var file map[string]string
	require.NoError(s.t, json.Unmarshal([]byte(s.key), &file))
	file[field] = value
	text, err := json.MarshalIndent(file, "", "  ")
	require.NoError(s.t, err)
	return string(text)
}

func TestAKeyIsReadAsPeopleSaveItAndItsTokenURIIsIgnored(t *testing.T) {
	s := newSite(t)
	var asked atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Store(true) }))
	defer elsewhere.Close()
	s.key = "\ufeff" + strings.ReplaceAll(s.keyWith("token_uri", elsewhere.URL), "\n", "\r\n") + "\r\n"
	key, err := ReadKey(s.key)
	require.NoError(t, err)
	assert.Equal(t, []string{"shop-test", "k3yard@shop-test.iam.gserviceaccount.com"}, []string{key.Project, key.Email})
	s.reopen()
	require.NoError(t, s.Verify(t.Context()))
	assert.False(t, asked.Load())
}

func TestAnythingButAServiceAccountsKeyIsRefusedUnquoted(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct{ text, want string }{
		{s.keyWith("type", "external_account"), "external_account"},
		{s.keyWith("type", "authorized_user"), "authorized_user"},
		{s.keyWith("client_email", ""), "client_email"},
		{s.keyWith("private_key", "MIIsecret"), "RSA"},
		{s.key[:len(s.key)/2], "whole text"},
		{"", "whole text"},
		{s.key + strings.Repeat(" ", maxKeyBytes), "bytes"},
	} {
		_, err := Connect(s.account, cloud.Credentials{Token: c.text})
		require.ErrorIs(t, err, cloud.ErrCredentials)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "MII")
	}
}

func TestNobodyHasToWaitForATokenServiceThatIsSilent(t *testing.T) {
	s := newSite(t)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var waitedOut atomic.Bool
	over := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		giveUp()
		select {
		case <-over:
		case <-time.After(cloud.RequestTimeout / 2):
			waitedOut.Store(true)
		}
	}))
	defer silent.Close()
	defer close(over)
	s.account.LoginEndpoint = silent.URL
	s.reopen()
	_, err := s.Recount(ctx)
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, waitedOut.Load())
}

func TestVerifyNamesWhatIsWrong(t *testing.T) {
	s := newSite(t)
	s.inject(standin.Faults{Requests: []disturb.Request{{Effect: disturb.Refuse, Status: http.StatusForbidden, Method: http.MethodPost, Path: "/gce/compute/v1/projects/shop-test/global/firewalls"}}})
	require.ErrorIs(t, s.Verify(t.Context()), cloud.ErrCredentials, "one missing right is enough")

	s.account.Regions = []string{"europe-west1", "atlantis1"}
	s.reopen()
	require.ErrorContains(t, s.Verify(t.Context()), "atlantis1")

	s.account.Project = "other-project"
	s.reopen()
	err := s.Verify(t.Context())
	require.ErrorIs(t, err, cloud.ErrCredentials)
	require.ErrorContains(t, err, "other-project")
	assert.Empty(t, s.estate.Resources())
}

func TestTheCatalogueCoversTheAccountsRegionsInOrder(t *testing.T) {
	s := newSite(t)
	s.account.Regions = []string{"europe-west3", "europe-west1"}
	s.reopen()
	s.inject(standin.Faults{PageSize: 4})
	catalogue, err := s.Catalogue(t.Context())
	require.NoError(t, err)
	var zones, types []string
	for _, location := range catalogue.Locations {
		zones = append(zones, location.Name)
		assert.True(t, location.IPv4.Unknown && location.DiskPrice(40).Unknown)
	}
	for _, serverType := range catalogue.ServerTypes {
		types = append(types, serverType.Name)
		assert.True(t, serverType.Offers[0].Price.Unknown)
	}
	assert.Equal(t, strings.Fields("europe-west3-a europe-west3-b europe-west3-c europe-west1-b europe-west1-c europe-west1-d"), zones)
	assert.Equal(t, strings.Fields("e2-micro e2-small e2-medium e2-standard-2 n2-standard-2 n4-standard-2 c4a-standard-2 e2-standard-4 n2-standard-4 e2-standard-8"), types)
	arm, _ := catalogue.ServerType("c4a-standard-2")
	assert.Equal(t, cluster.ArchArm, arm.Arch)
	assert.False(t, arm.OfferedIn("europe-west1-c"))
	assert.Equal(t, []string{"ubuntu-22.04", "ubuntu-24.04"}, catalogue.ImageNames(), "a family that Google lacks is left out")
}

func TestErrorsAreSortedByWhatCanMendThem(t *testing.T) {
	finals := []error{cloud.ErrSoldOut, cloud.ErrLimit, cloud.ErrCredentials, cloud.ErrProtected, cloud.ErrRefused}
	refusal := func(status int, reason, text string) error {
		return explain(&googleapi.Error{Code: status, Message: text, Errors: []googleapi.ErrorItem{{Reason: reason}}})
	}
	failure := func(status int64, code string) error {
		return outcome(&compute.Operation{HttpErrorStatusCode: status, Error: &compute.OperationError{Errors: []*compute.OperationErrorErrors{{Code: code}}}})
	}
	for i, c := range []struct{ got, want error }{
		{failure(503, "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS"), cloud.ErrSoldOut},
		{failure(403, "QUOTA_EXCEEDED"), cloud.ErrLimit},
		{failure(400, "IP_SPACE_EXHAUSTED"), cloud.ErrLimit},
		{failure(503, "INTERNAL_ERROR"), nil},
		{failure(400, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"), nil},
		{failure(403, "RESOURCE_OPERATION_RATE_EXCEEDED"), nil},
		{outcome(&compute.Operation{Error: &compute.OperationError{}}), nil},
		{refusal(403, "quotaExceeded", ""), cloud.ErrLimit},
		{refusal(403, "rateLimitExceeded", "Quota exceeded"), nil},
		{refusal(403, "accessNotConfigured", ""), cloud.ErrCredentials},
		{refusal(400, "resourceNotReady", ""), nil},
		{refusal(400, "invalid", ""), cloud.ErrRefused},
		{refusal(412, "conditionNotMet", "Constraint constraints/compute.vmExternalIpAccess violated"), cloud.ErrRefused},
		{refusal(412, "conditionNotMet", "Supplied fingerprint does not match"), nil},
		// A proxy's answer proves nothing absent.
		{explain(&googleapi.Error{Code: http.StatusNotFound}), nil},
	} {
		require.Error(t, c.got)
		for _, final := range finals {
			assert.Equal(t, errors.Is(final, c.want), errors.Is(c.got, final), "case %d: %v", i, c.got)
		}
	}
}

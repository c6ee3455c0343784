package console

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

const deleteShop = "DELETE /clusters/shop?id=one"

var (
	withVolume = ok(getShop+"/deletion", `{"volumes":[{"name":"pvc-1"}]}`)
	madeAnew   = ok(getShop, strings.Replace(shopAt(1, 1, "Ready"), `"one"`, `"two"`, 1))
)

func TestADeletionNeedsTheNameOfTheClusterThatWasShown(t *testing.T) {
	requireExit(t, Unconfirmed, "add --yes", scripted(t, "", atThree, withVolume).Delete(t.Context(), "shop", DeleteOptions{}))
	requireExit(t, Unconfirmed, "Not confirmed", scripted(t, "y\n", atThree, withVolume).Delete(t.Context(), "shop", DeleteOptions{}))
	requireExit(t, Conflict, "made anew", scripted(t, "shop\n", atThree, withVolume, madeAnew).Delete(t.Context(), "shop", DeleteOptions{}))
}

func TestVolumesAreNeverChosenForThePerson(t *testing.T) {
	choose := refusal(deleteShop, http.StatusUnprocessableEntity, `{"location":"volumes","message":"It has 1 volume."}`)
	s := scripted(t, "", atThree, withVolume, choose)
	requireExit(t, Unconfirmed, "--volumes keep or --volumes delete", s.Delete(t.Context(), "shop", DeleteOptions{Consent: Consent{Yes: true}}))

	s = scripted(t, "shop\nkeep\n", atThree, withVolume, atThree, choose, ok(deleteShop+"&volumes=keep", ""),
		exchange{getShop, http.StatusBadGateway, "<html>"}, ok(getShop, shopAt(3, 3, "Deleting")), madeAnew,
		ok("GET /deleted-clusters", `{"items":[{"id":"one","left":[{"resource":"volume","name":"pvc-1","reason":"It bills."}]}]}`))
	require.NoError(t, s.Delete(t.Context(), "shop", DeleteOptions{Waiting: Waiting{Wait: true}}))
	assert.Equal(t, "? choose  volume  pvc-1\nDeleting shop.\nshop is deleted.\nLeft: volume pvc-1. It bills.\n", s.stdout.String())
}

func TestYesGivesUpNoServerAndNoLocalVolume(t *testing.T) {
	yes := ActionOptions{Consent: Consent{Yes: true}}
	s := scripted(t, "", atThree, ok("POST /clusters/shop/restore?dryRun=true", `{"abandon":["a","b"]}`))
	requireExit(t, Unconfirmed, "--abandon a,b", s.RestoreSnapshot(t.Context(), "shop", "s1", yes))

	replace := ok("POST /clusters/shop/nodes/a/replace?dryRun=true", `{"volumes":["db/data"]}`)
	requireExit(t, Unconfirmed, "--lose-volumes db/data", scripted(t, "", atThree, replace).ActOnNode(t.Context(), "shop", "a", cluster.ReplaceNode, yes))
	requireExit(t, Unconfirmed, "add --yes", scripted(t, "", atThree, replace).ActOnNode(t.Context(), "shop", "a", cluster.ReplaceNode, ActionOptions{}))
}

func TestASnapshotIsWaitedForUntilItsCopyIsStored(t *testing.T) {
	listed := func(fields string) exchange {
		return ok(getShop+"/snapshots", `{"items":[{"id":"s1","usable":true`+fields+`}]}`)
	}
	asked, offsite := ok("POST /clusters/shop/snapshots", `{"id":"s1"}`), ok(getShop, `{"spec":{"backups":{"storage":"offsite"}}}`)
	s := scripted(t, "", asked, listed(""), offsite, listed(`,"storage":"offsite","key":"k"`), offsite)
	require.NoError(t, s.TakeSnapshot(t.Context(), "shop", Waiting{Wait: true}))
	assert.Equal(t, "s1\n", s.stdout.String())

	s = scripted(t, "", asked, listed(`,"failure":"The bucket is full."`), offsite)
	requireExit(t, Stuck, "The bucket is full.", s.TakeSnapshot(t.Context(), "shop", Waiting{Wait: true}))
}

func TestFollowingALogRepeatsNoLineAndEndsWithTheCluster(t *testing.T) {
	s := scripted(t, "", atThree, ok(getShop+"/log?after=0", `{"items":[{"seq":1,"text":"first"},{"seq":2,"text":"second"}]}`),
		exchange{call: getShop}, atThree, ok(getShop+"/log?after=2", `{"items":[{"seq":3,"level":"error","text":"third\nmore"}]}`), madeAnew)
	require.NoError(t, s.Logs(t.Context(), "shop", LogOptions{Follow: true, Tail: 1}))
	assert.Regexp(t, `^\S+ +second\n\S+ error +third\n    more\n$`, s.stdout.String())
}

func TestAKubeconfigThatCouldNotBeMergedIsRevoked(t *testing.T) {
	s := scripted(t, "", ok("POST /clusters/shop/kubeconfigs", `{"id":"k1","kubeconfig":"nonsense"}`), ok("DELETE /clusters/shop/kubeconfigs/k1", ""))
	require.ErrorContains(t, s.Kubeconfig(t.Context(), "shop", KubeconfigOptions{Merge: true, File: specIn(t, "")}), "not a kubeconfig")
}

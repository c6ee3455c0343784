package service

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

const withoutCloudToken = "addons: {hcloud-ccm: {enabled: false}, hcloud-csi: {enabled: false}}\n"

func mirrorAt(endpoint, secret string) string {
	return fmt.Sprintf("registries: {mirrors: [{registry: docker.io, endpoints: [%s], username: ci, passwordSecret: %s}]}\n", endpoint, secret)
}

func chartWith(secret string) string {
	return "addons: {charts: [{name: db, repo: https://charts.example.com, chart: db, version: 1.0.0, valuesSecret: " + secret + "}]}\n"
}

func (y *specYard) save(name, value string) error {
	_, _, err := y.SaveSecret(y.t.Context(), y.owner, "web", NewSecret{Name: name, Value: value})
	return err
}

func (y *specYard) seal(name, value string) {
	y.t.Helper()
	require.NoError(y.t, y.save(name, value))
}

func TestASpecCanNameOnlyAFittingSecretOfItsTeam(t *testing.T) {
	y := newSpecYard(t)
	y.seal("pull", "hunter-two")
	y.seal("db", "auth: {password: hunter-three}")
	_, _, err := y.SaveSecret(t.Context(), y.outsider, "data", NewSecret{Name: "theirs", Value: "a: b"})
	require.NoError(t, err)

	y.expect(y.owner, map[string]string{
		mirrorAt("mirror.example.com", "pull") + chartWith("db"): "",
		mirrorAt("mirror.example.com", "theirs"):                 "registries.mirrors[0].passwordSecret",
		chartWith("absent"):                                      "addons.charts[0].valuesSecret",
		chartWith("pull"):                                        "addons.charts[0].valuesSecret",
	})
	_, err = y.apply(y.owner, shopSpec+chartWith("pull"))
	assert.EqualError(t, err, "line 3: addons.charts[0].valuesSecret: Secret pull does not hold a chart's values, which are one YAML mapping.")
}

func TestAMemberCanNeitherNameASecretNorSendOneElsewhere(t *testing.T) {
	y := newSpecYard(t)
	y.seal("pull", "a: hunter-two")
	for _, name := range []string{"pull", "absent"} { // The answer does not tell which exists.
		y.expect(y.member, map[string]string{mirrorAt("mine.example.com", name): "registries.mirrors", chartWith(name): "addons.charts"})
	}

	y.stillShop(y.member, shopSpec+withoutCloudToken)
	given := withoutCloudToken + mirrorAt("mirror.example.com", "pull")
	assert.Contains(t, y.foreseen(y.owner, shopSpec+given).Warnings,
		"member@example.com created this cluster and administers it, and so can read there what the team keeps as pull.")
	y.build(y.owner, given)
	y.expect(y.member, map[string]string{
		given + "controlPlane: {labels: {a: b}}":                 "",
		withoutCloudToken + mirrorAt("mine.example.com", "pull"): "registries.mirrors",
	})
}

func TestANewValueSetsItsClustersToWorkAndOneInUseStays(t *testing.T) {
	y, ctx := newSpecYard(t), t.Context()
	y.seal("both", "password: hunter-two")
	y.stillShop(y.owner, shopSpec+mirrorAt("mirror.example.com", "both")+chartWith("both"))
	before := y.storedShop()

	y.seal("both", "password: hunter-two\r\n")
	require.EqualError(t, y.save("both", "hunter-three"),
		"value: Cluster shop names it at addons.charts[0].valuesSecret. Secret both does not hold a chart's values, which are one YAML mapping.")
	assert.Equal(t, before.Secrets, y.storedShop().Secrets)
	assert.Zero(t, y.storedShop().Retries)

	y.seal("both", "password: hunter-three")
	after := y.storedShop()
	assert.NotEqual(t, before.Secrets, after.Secrets)
	assert.Equal(t, before.Generation, after.Generation)
	assert.True(t, after.Busy && after.Paused)

	info, err := y.TeamSecret(ctx, y.owner, "web", "both")
	require.NoError(t, err)
	assert.Equal(t, []SecretUser{{
		Cluster: "shop", Fields: []string{"addons.charts[0].valuesSecret", "registries.mirrors[0].passwordSecret"},
		Effect: "A new value restarts k3s node by node and upgrades each installed chart that reads it, once the cluster is resumed.",
	}}, info.UsedBy)
	require.EqualError(t, y.DeleteSecret(ctx, y.owner, "web", "both"), "Secret both is in use by shop. Take it out of each spec first.")

	y.tamper(func(c *cluster.Cluster) {
		c.Spec.Registries.Mirrors, c.Spec.Addons.Charts, c.Generation = nil, nil, c.Generation+1
	})
	assert.Empty(t, y.storedShop().Secrets)
	require.NoError(t, y.DeleteSecret(ctx, y.owner, "web", "both"))

	var deeds []string
	for _, entry := range y.trailOf("") {
		if entry.Team == "web" && entry.Actor == y.owner.Name {
			deeds = append(deeds, fmt.Sprint(entry.Action, " ", entry.Target, " ", entry.Refused))
		}
	}
	assert.Equal(t, []string{
		"secret.save both false", "secret.save both false", "secret.save both false", "cluster.renew-secret shop false", "secret.delete both true", "secret.delete both false",
	}, deeds)
	assert.NotContains(t, y.trailText(), "hunter")
}

func TestANewSecretsProblemsComeTogetherAndATeamHasOnlySoMany(t *testing.T) {
	y := newSpecYard(t)
	assert.Equal(t, []string{"name", "value"}, locations(y.save("My Password", " ")))
	assert.Equal(t, []string{"name"}, locations(y.save("none", "a value")))

	full := make([]*team.Secret, team.MaxSecrets)
	for i := range full {
		full[i] = &team.Secret{Name: cluster.SecretName(fmt.Sprint("s", i))}
	}
	require.EqualError(t, NewSecret{Name: "more"}.check(full, nil), "name: A team can have 200 secrets. Delete one first.")
	assert.NoError(t, NewSecret{Name: "s0"}.check(full, nil))
}

func TestWhoeverCouldReadATeamsSecretLeavesItToBeRotated(t *testing.T) {
	y, ctx := newSpecYard(t), t.Context()
	y.seal("pull", "hunter-two")
	y.seal("spare", "hunter-three")
	y.restingCluster(shopSpec+"team: web\n"+withoutCloudToken+mirrorAt("mirror.example.com", "pull"), y.member)

	assert.Empty(t, toRotate(y.RemoveMember(ctx, y.admin, "web", y.viewer.ID)))
	ofMember := toRotate(y.RemoveMember(ctx, y.admin, "web", y.member.ID))
	assert.Contains(t, ofMember, "team-secret pull")
	assert.NotContains(t, ofMember, "team-secret spare")
	assert.Subset(t, toRotate(y.RemoveMember(ctx, y.admin, "web", y.owner.ID)), []string{"team-secret pull", "team-secret spare"})
}

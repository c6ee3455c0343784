package web

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/service"
)

// Pages and the API both do and read everything through the service. So each can
// do what the other can as long as they call the same methods of it.

// pageTwins names, for a method that only pages call, the one by which the API does or tells the same.
var pageTwins = map[string]string{
	"ActorForSession": "ActorForToken",
	"BackupFailing":   "BackupStatus",
	"ClusterToEdit":   "Cluster",
	"EarlierSpec":     "Spec",
	"KnownUpgrades":   "Upgrades",
	"MergeEdit":       "CheckPrecondition",
	"Orphan":          "Orphans",
	"OwnedTeamNames":  "Teams",
	"Outputs":         "OutputsFile",
	"PasswordSignIn":  "SSOSettings",
	"QuickStartSites": "Sites",
	"RecentOrphans":   "Orphans",
	"SignInWays":      "SSOSettings",
	"TeamSecret":      "TeamSecrets",
	"TemplateNames":   "Templates",
	"TokenTemplates":  "Templates",
	"TrustHosts":      "TrustHost",
}

// apiTwins is the same the other way round, for those that are not named above.
var apiTwins = map[string]string{
	"Absolute":         "PublicURL",
	"DeletionWarnings": "PreviewDeletion",
	"Snapshots":        "Cluster",
}

const (
	signsIn    = "It starts or ends a browser's session. A program has a token instead."
	guardsPage = "It only keeps a form from those who could not send it."
)

// pagesAlone says why the API has no twin.
var pagesAlone = map[string]string{
	"SignIn": signsIn, "SignOut": signsIn, "BeginSSO": signsIn, "FinishSSO": signsIn,
	"NeedsSetup": claims, "CheckSetupToken": claims, "Claim": claims,
	"CheckReviewLink": signsIn, "UseReviewLink": signsIn, "ReviewerForSession": signsIn,
	"OpenLink": followsLink, "UseLink": followsLink,
	"RequireAdmin": guardsPage, "MayWriteTemplates": guardsPage,
	"Ready":      "Programs read it at /readyz.",
	"Vitals":     "Programs read them at /metrics.",
	"ConnectSSO": "The person signs in at the identity provider, in their browser.",
	"Subscribe":  "It says when to draw a page again. A program asks again.",
}

const (
	claims      = "It makes the first admin, before any token can exist. A program has the bootstrap token."
	followsLink = "Whoever follows an invitation or a reset has no token, and chooses a password."
)

// serviceCalls lists the methods of the service that a package names, outside its tests.
func serviceCalls(t *testing.T, folder string) map[string]bool {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(folder, "*.go"))
	require.NoError(t, err)
	calls, places := map[string]bool{}, token.NewFileSet()
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(places, name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			if pair, ok := node.(*ast.KeyValueExpr); ok && types.ExprString(pair.Key) == "service" {
				return false // It keeps its name, so its calls are seen.
			}
			selector, ok := node.(*ast.SelectorExpr)
			if !ok {
				return true
			}
			assert.NotEqual(t, "service", selector.Sel.Name, "%s hands the service on, which hides its calls from this test", places.Position(node.Pos()))
			if field, ok := selector.X.(*ast.SelectorExpr); ok && field.Sel.Name == "service" {
				_, isMethod := reflect.TypeFor[*service.Service]().MethodByName(selector.Sel.Name)
				assert.True(t, isMethod, selector.Sel.Name)
				calls[selector.Sel.Name] = true
				return false
			}
			return true
		})
	}
	require.Contains(t, calls, "ApplyCluster", folder)
	return calls
}

func only(these, others map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(these)), func(method string) bool { return others[method] })
}

func TestTheAPICanDoWhatPagesCan(t *testing.T) {
	pages, api := serviceCalls(t, "."), serviceCalls(t, "api")
	for _, method := range only(pages, api) {
		assert.True(t, api[pageTwins[method]] || pagesAlone[method] != "", "Only pages call %s. Add a route to the API, or name its twin in this file.", method)
	}
	excepted := slices.Concat(slices.Collect(maps.Keys(pageTwins)), slices.Collect(maps.Keys(pagesAlone)))
	assert.Subset(t, only(pages, api), excepted, "an exception that is no longer needed")
}

func TestPagesCanDoWhatTheAPICan(t *testing.T) {
	pages, api := serviceCalls(t, "."), serviceCalls(t, "api")
	twins := slices.Collect(maps.Values(pageTwins))
	for _, method := range only(api, pages) {
		assert.True(t, pages[apiTwins[method]] || slices.Contains(twins, method), "Only the API calls %s. Add it to a page, or name its twin in this file.", method)
	}
	assert.Subset(t, only(api, pages), slices.Collect(maps.Keys(apiTwins)), "an exception that is no longer needed")
}

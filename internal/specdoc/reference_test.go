package specdoc

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../docs/spec.md")
	require.NoError(t, err)
	page := string(committed)
	fresh, err := Reference(page)
	require.NoError(t, err)
	assert.Equal(t, fresh, page, "run make generate")

	const row = "| `backups.keep` | number | 8 | 1 to 100 scheduled snapshots |\n"
	require.Contains(t, page, row)
	mended, err := Reference(strings.Replace(page, row, "", 1))
	require.NoError(t, err)
	assert.Equal(t, fresh, mended)

	_, err = Reference(strings.Replace(page, "generated: upkeep", "generated: other", 1))
	require.ErrorContains(t, err, "no place for the table upkeep")
	require.ErrorContains(t, err, "no table other")
}

func TestNotesAndKeysMustMatch(t *testing.T) {
	type Sample struct {
		Told   string `yaml:"told"`
		Untold int    `yaml:"untold"`
	}
	notes := "[{table: t, keys: [{key: Sample.told, rule: A}, {key: gone, rule: B}, {key: gone, rule: B}]}]"
	_, err := readNotes(keysOf(reflect.TypeFor[Sample](), "sample."), []byte(notes))
	require.EqualError(t, err, `notes.yaml has gone twice
notes.yaml describes neither sample.untold nor Sample.untold
notes.yaml describes gone, which the spec does not have`)
}

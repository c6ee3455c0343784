package views

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStorageOffersItsRemovalOnlyWhileNothingUsesIt(t *testing.T) {
	assert.Contains(t, textOf(draw(t, removeStorage(Page{}, Storage{}))), "Remove storage")
	for use, s := range map[string]Storage{
		"The cluster shop": {Clusters: []string{"shop"}}, "archive of shop": {Archives: []string{"shop"}}, "backups of k3yard": {OwnBackups: true},
	} {
		text := textOf(draw(t, removeStorage(Page{}, s)))
		assert.Contains(t, text, use)
		assert.NotContains(t, text, "Remove storage")
	}
}

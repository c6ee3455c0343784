package idp

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGroupsAreFoundInEachFormThatProvidersUse(t *testing.T) {
	var c claims
	require.NoError(t, json.Unmarshal([]byte(`{"list": ["a", "b"], "one": "a", "realm": {"roles": ["c"]}, "https://example.com/g": ["d"], "odd": 1, "none": null}`), &c))
	for name, want := range map[string][]string{
		"list": {"a", "b"}, "one": {"a"}, "realm.roles": {"c"}, "https://example.com/g": {"d"}, "odd": nil, "none": nil, "absent": nil,
	} {
		assert.Equal(t, want, c.groups(name), name)
	}
}

func TestPlainHTTPIsPrivateOnlyOnLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"https://id.example.com": true, "http://localhost:1": true, "http://127.0.0.1": true, "http://[::1]:1": true,
		"http://id.example.com": false, "http://localhost.example.com": false, "javascript:alert(1)": false, "": false,
	} {
		assert.Equal(t, want, Private(address), address)
	}
}

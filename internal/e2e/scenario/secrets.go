package scenario

import (
	"context"
	"net/http"
)

// Secret is a team's secret, as the API lists it.
type Secret struct {
	Name   string `json:"name"`
	UsedBy []struct {
		Cluster string   `json:"cluster"`
		Fields  []string `json:"fields"`
		Effect  string   `json:"effect"`
	} `json:"usedBy"`
}

func secretsPath(team string) string { return "/teams/" + team + "/secrets" }

// SaveSecret adds a secret to a team, or replaces its value.
func (c *Client) SaveSecret(ctx context.Context, team, name, value string) error {
	err := c.Call(ctx, http.MethodPut, secretsPath(team)+"/"+name, map[string]string{"value": value}, http.StatusCreated, nil)
	if StatusOf(err) == http.StatusOK {
		return nil
	}
	return err
}

// Secrets lists a team's secrets.
func (c *Client) Secrets(ctx context.Context, team string) ([]Secret, error) {
	var page struct {
		Items []Secret `json:"items"`
	}
	err := c.Call(ctx, http.MethodGet, secretsPath(team), nil, http.StatusOK, &page)
	return page.Items, err
}

// DeleteSecret deletes a team's secret.
func (c *Client) DeleteSecret(ctx context.Context, team, name string) error {
	return c.Call(ctx, http.MethodDelete, secretsPath(team)+"/"+name, nil, http.StatusNoContent, nil)
}

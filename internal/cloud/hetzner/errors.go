package hetzner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/k3yard/k3yard/internal/cloud"
)

const codeGroupFull hcloud.ErrorCode = "placement_group_member_limit_reached"

// explain turns the API's errors into those that the engine acts on.
func explain(err error) error {
	if throttled, ok := errors.AsType[*cloud.ThrottledError](err); ok {
		return throttled
	}
	refusal, ok := errors.AsType[hcloud.Error](err)
	if !ok {
		return err
	}
	text := refusal.Message + details(refusal)
	kind := classify(refusal.Code, strings.ToLower(text))
	if kind == nil {
		return fmt.Errorf("the Hetzner API answered %s: %s", refusal.Code, text)
	}
	return fmt.Errorf("%w: %s", kind, text)
}

func classify(code hcloud.ErrorCode, text string) error {
	aboutGroup := strings.Contains(strings.ReplaceAll(text, "_", " "), "placement group")
	switch code {
	case hcloud.ErrorCodeUnauthorized, hcloud.ErrorCodeForbidden, "token_readonly":
		return cloud.ErrCredentials
	case hcloud.ErrorCodeResourceLimitExceeded:
		return cloud.ErrLimit
	case hcloud.ErrorCodeResourceUnavailable, hcloud.ErrorCodePlacementError:
		return cloud.ErrSoldOut
	case hcloud.ErrorCodeProtected:
		return cloud.ErrProtected
	case codeGroupFull:
		return cloud.ErrGroupFull
	case hcloud.ErrorCodeServiceError:
		if aboutGroup {
			return cloud.ErrGroupFull
		}
	case hcloud.ErrorCodeInvalidInput:
		if strings.Contains(text, "unsupported location") {
			return cloud.ErrSoldOut
		}
		return cloud.ErrRefused
	case hcloud.ErrorCodeJSONError, hcloud.ErrorUnsupportedError, hcloud.ErrorDeprecatedAPIEndpoint:
		return cloud.ErrRefused
	}
	return nil
}

// details names the fields or the limits that an error is about. The SDK drops the limits.
func details(refusal hcloud.Error) string {
	var parts []string
	if input, ok := refusal.Details.(hcloud.ErrorDetailsInvalidInput); ok {
		for _, field := range input.Fields {
			parts = append(parts, field.Name+": "+strings.Join(field.Messages, ", "))
		}
	}
	if response := refusal.Response(); response != nil && refusal.Code == hcloud.ErrorCodeResourceLimitExceeded {
		var body struct {
			Error struct {
				Details struct{ Limits []struct{ Name string } }
			}
		}
		if text, err := io.ReadAll(response.Body); err == nil && json.Unmarshal(text, &body) == nil {
			for _, limit := range body.Error.Details.Limits {
				parts = append(parts, limit.Name)
			}
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, "; ") + ")"
}

package azure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/k3yard/k3yard/internal/cloud"
)

const (
	codeUnauthorized  = "AuthorizationFailed"
	codeAgainstPolicy = "RequestDisallowedByPolicy"
	codeBusy          = "RetryableErrorDueToAnotherOperation"
	codeNoGroup       = "ResourceGroupNotFound"
	codeNoResource    = "ResourceNotFound"
)

var (
	soldOutCodes = []string{
		"AllocationFailed", "ZonalAllocationFailed", "OverconstrainedAllocationRequest", "OverconstrainedZonalAllocationRequest", "SkuNotAvailable",
	}
	limitCodes = []string{
		"QuotaExceeded", "ResourceQuotaExceeded", "ResourceGroupQuotaExceeded", "PublicIPCountLimitReached", "VnetCountLimitReached", "SubnetIsFull",
	}
	// passingCodes come with status 400, and yet say only that something else has to end first.
	passingCodes = []string{
		"NicReservedForAnotherVm", "NicInUse", "PublicIPAddressCannotBeDeleted", "InUseSubnetCannotBeDeleted", "InUseNetworkSecurityGroupCannotBeDeleted",
		"ReferencedResourceNotProvisioned", "InvalidResourceReference",
	}
	accountCodes = []string{"SubscriptionNotFound", "InvalidSubscriptionId", "ReadOnlyDisabledSubscription"}
)

// refusal is an error of the Resource Manager, or of a long operation.
type refusal struct {
	Code, Message string
	Details       []refusal
	status        int
}

func refusalIn(err error) (refusal, bool) {
	failed, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return refusal{}, false
	}
	var body struct{ Error refusal }
	readFailure(failed.RawResponse, &body)
	body.Error.Code, body.Error.status = cmp.Or(body.Error.Code, failed.ErrorCode), failed.StatusCode
	return body.Error, true
}

// readFailure leaves the body empty if it is no JSON, as from a gateway.
func readFailure[Body any](response *http.Response, body *Body) {
	if text, err := runtime.Payload(response); err == nil {
		_ = json.Unmarshal(text, body)
	}
}

func (r refusal) has(codes ...string) bool {
	return slices.Contains(codes, r.Code) || slices.ContainsFunc(r.Details, func(detail refusal) bool { return detail.has(codes...) })
}

// absent goes by the code as well, since a subscription that is out of reach proves nothing about what it holds.
func absent(err error) bool {
	refusal, _ := refusalIn(err)
	return refusal.status == http.StatusNotFound && refusal.has(codeNoResource, codeNoGroup, "NotFound")
}

// explain turns the API's errors into those that the engine acts on.
func explain(err error) error {
	if throttled, ok := errors.AsType[*cloud.ThrottledError](err); ok {
		return throttled
	}
	if failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && failed.RawResponse != nil {
		return explainSignIn(failed.RawResponse)
	}
	refusal, ok := refusalIn(err)
	if !ok {
		return err
	}
	text := strings.TrimRight(cmp.Or(refusal.Message, http.StatusText(refusal.status)), ". ")
	if kind := refusal.classify(); kind != nil {
		return fmt.Errorf("%w: %s", kind, text)
	}
	return fmt.Errorf("the Azure API answered %s: %s", cmp.Or(refusal.Code, fmt.Sprint(refusal.status)), text)
}

func (r refusal) classify() error {
	switch {
	case r.has(soldOutCodes...):
		return cloud.ErrSoldOut
	case r.has("OperationNotAllowed", "QuotaExceeded") && strings.Contains(strings.ToLower(r.Message), "family cores quota"):
		return cloud.ErrFamilyLimit
	case r.has(limitCodes...) || r.has("OperationNotAllowed") && strings.Contains(strings.ToLower(r.Message), "quota"):
		return cloud.ErrLimit
	case r.has("ScopeLocked"):
		return cloud.ErrProtected
	case r.has(passingCodes...):
		return nil
	case r.has(codeAgainstPolicy, "RequestDisallowedByAzure"):
		return cloud.ErrRefused
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden || r.has(accountCodes...):
		return cloud.ErrCredentials
	case r.status == http.StatusBadRequest || r.has("PlatformImageNotFound"):
		return cloud.ErrRefused
	}
	return nil
}

func explainSignIn(response *http.Response) error {
	var body struct {
		Description string `json:"error_description"`
	}
	readFailure(response, &body)
	text, _, _ := strings.Cut(cmp.Or(body.Description, response.Status), "Trace ID:")
	text = strings.TrimRight(text, ". \r\n")
	if response.StatusCode == http.StatusBadRequest || response.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%w: %s", cloud.ErrCredentials, text)
	}
	return fmt.Errorf("signing in to Azure failed: %s", text)
}

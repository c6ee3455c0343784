package api

import (
	"errors"
	"strings"
	"unicode"

	"github.com/k3yard/k3yard/internal/service"
)

// Consent is what an edit needs if it destroys something.
type Consent struct {
	Confirm     string   `query:"confirm" doc:"The confirm of a dry run, which agrees to exactly that; or true, which agrees to whatever the spec destroys"`
	LoseVolumes []string `query:"loseVolumes,explode" doc:"Each local volume that is lost, as namespace/claim. Commas may part them"`
}

func (in *Consent) confirmation() service.Confirmation {
	var given service.Confirmation
	switch word := strings.ToLower(strings.TrimSpace(in.Confirm)); word {
	case "true":
		given.Whatever = true
	case "false":
	default:
		given.Digest = word
	}
	given.Volumes = strings.FieldsFunc(strings.Join(in.LoseVolumes, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return given
}

// withAdvice tells the sender of an unconfirmed edit what to send.
func withAdvice(err error) error {
	refusal, ok := errors.AsType[*service.UnconfirmedError](err)
	if !ok {
		return err
	}
	advice := " Send it again without confirm."
	if refusal.Digest != "" {
		volumes := ""
		if len(refusal.Volumes) > 0 {
			volumes = "&loseVolumes=" + strings.Join(refusal.Volumes, ",")
		}
		advice = " To go ahead, send it again with ?confirm=true" + volumes + ". To agree to exactly this, use confirm=" + refusal.Digest + "."
	}
	return &service.Error{Kind: service.Conflict, Message: refusal.Error() + advice}
}

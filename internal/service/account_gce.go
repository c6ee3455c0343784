package service

import (
	"encoding/json"
	"encoding/pem"
	"regexp"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const maxKeyFileBytes = 16 << 10

var (
	// The ids of old projects start with their organisation's domain.
	gceProject = regexp.MustCompile(`^([a-z][a-z0-9.-]{1,62}:)?[a-z][a-z0-9-]{4,28}[a-z0-9]$`)
	gceRegion  = regexp.MustCompile(`^[a-z]{2,20}(-[a-z]{2,20}){1,2}[0-9]{1,2}$`)
)

// keyFile is what is checked of a service account's key file before Google is asked.
type keyFile struct {
	Type       string `json:"type"`
	Project    string `json:"project_id"`
	Email      string `json:"client_email"`
	PrivateKey string `json:"private_key"`
}

// readKeyFile gives no error, since JSON's errors quote their input.
func readKeyFile(text string) (key keyFile, ok bool) {
	ok = len(text) <= maxKeyFileBytes && json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &key) == nil
	return key, ok
}

func checkGCEAccount(ps *cluster.Problems, account *cloud.Account) {
	if !gceProject.MatchString(account.Project) {
		ps.Addf("project", "Give the project's ID, such as shop-prod-412, and not its name or number. Left out, it is the one that the key file names.")
	}
	checkRegions(ps, account.Regions, gceRegion, "europe-west3")
	checkURL(ps, "endpoint", account.Endpoint)
	checkURL(ps, "loginEndpoint", account.LoginEndpoint)
}

func checkKeyFile(ps *cluster.Problems, text string) {
	key, isJSON := readKeyFile(text)
	switch block, _ := pem.Decode([]byte(key.PrivateKey)); {
	case text == "":
		ps.Addf("token", "Give a service account's JSON key file, from its Keys page in the Google Cloud console.")
	case len(text) > maxKeyFileBytes:
		ps.Addf("token", "A key file has under %d KiB, and this has more. Choose the file again.", maxKeyFileBytes>>10)
	case !isJSON:
		ps.Addf("token", "This is not a JSON key file. Give the whole file, from { to }.")
	case key.Type != "service_account":
		ps.Addf("token", `Only a service account's key is taken, whose type is "service_account". A person's or a federated credential is not.`)
	case key.Email == "" || block == nil:
		ps.Addf("token", "This key file has no client_email, or no private_key in PEM form. Give it as it was downloaded.")
	}
}

func keyFileAdvice(account *cloud.Account, text string) string {
	if key, _ := readKeyFile(text); key.Project != account.Project && gceProject.MatchString(key.Project) {
		return "This key is for another project, " + key.Project + ". Its service account needs the Compute Admin role in " + account.Project + "."
	}
	return "Its service account needs the Compute Admin role in " + account.Project + ", where the Compute Engine API must be enabled."
}

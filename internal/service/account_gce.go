package service

import (
	"regexp"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/gce"
	"github.com/k3yard/k3yard/internal/cluster"
)

var (
	// The ids of old projects start with their organisation's domain.
	gceProject = regexp.MustCompile(`^([a-z][a-z0-9.-]{1,62}:)?[a-z][a-z0-9-]{4,28}[a-z0-9]$`)
	gceRegion  = regexp.MustCompile(`^[a-z]{2,20}(-[a-z]{2,20}){1,2}[0-9]{1,2}$`)
)

func checkGCEAccount(ps *cluster.Problems, account *cloud.Account) {
	if !gceProject.MatchString(account.Project) {
		ps.Addf("project", "Give the project's ID, such as shop-prod-412, and not its name or number. Left out, it is the one that the key file names.")
	}
	checkRegions(ps, account.Regions, gceRegion, "europe-west3")
	checkURL(ps, "endpoint", account.Endpoint)
	checkURL(ps, "loginEndpoint", account.LoginEndpoint)
}

func checkKeyFile(ps *cluster.Problems, text string) {
	if text == "" {
		ps.Addf("token", "Give a service account's JSON key file, from its Keys page in the Google Cloud console.")
	} else if _, err := gce.ReadKey(text); err != nil {
		ps.Addf("token", "This key file cannot be used: %v.", err)
	}
}

func keyFileAdvice(account *cloud.Account, text string) string {
	if key, _ := gce.ReadKey(text); key.Project != account.Project && gceProject.MatchString(key.Project) {
		return "This key is for another project, " + key.Project + ". Its service account needs the Compute Admin role in " + account.Project + "."
	}
	return "Its service account needs the Compute Admin role in " + account.Project + ", where the Compute Engine API must be enabled."
}

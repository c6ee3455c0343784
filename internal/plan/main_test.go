package plan_test

import (
	"errors"
	"flag"
	"log"
	"testing"
)

// TestMain makes the properties try the same cases each time, unless the command line says otherwise.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "200")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// Package contract holds the tests that every provider has to pass, each with its real SDK or SSH client against the sandbox.
package contract

package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"
)

// healthCommand is for a container's health check, where there is no curl.
func healthCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit with status 0 if the dashboard answers",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, localURL(address)+"/healthz", nil)
			if err != nil {
				return err
			}
			response, err := (&http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{}}).Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("the dashboard answered %s", response.Status)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&address, "listen", defaultListen, "address of the dashboard")
	return cmd
}

// Package tunnel is the last step of a CONNECT proxy.
package tunnel

import (
	"context"
	"io"
	"net"
	"net/http"
)

// Serve takes over the client's connection and copies both ways, until the
// machine closes or life ends. Errors only mean that one side has gone.
func Serve(life context.Context, w http.ResponseWriter, machine net.Conn) {
	client, fromClient, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = machine.Close()
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	closeBoth := func() { _, _ = client.Close(), machine.Close() }
	stop := context.AfterFunc(life, closeBoth)
	defer stop()

	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, err := io.Copy(machine, fromClient)
		if half, ok := machine.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
			return
		}
		_ = machine.Close()
	}()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		_, _ = io.Copy(client, machine)
	}
	closeBoth()
	<-sent
}

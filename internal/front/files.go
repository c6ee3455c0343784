package front

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"time"
)

const filePoll = time.Second

// certificateFiles serves the last good pair that two files held.
type certificateFiles struct {
	certFile, keyFile string
	held              atomic.Pointer[tls.Certificate]

	// taken is the text of held, and seen that of the last look.
	taken, seen pemPair
	// complaint and reminded keep the log from repeating itself.
	complaint string
	reminded  time.Time
}

func openCertificateFiles(certFile, keyFile string) (*certificateFiles, error) {
	f := &certificateFiles{certFile: certFile, keyFile: keyFile}
	pair, err := f.read()
	if err != nil {
		return nil, err
	}
	return f, f.take(pair, time.Now())
}

func (f *certificateFiles) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return f.held.Load(), nil
}

func (f *certificateFiles) read() (pemPair, error) {
	cert, certErr := os.ReadFile(f.certFile)
	key, keyErr := os.ReadFile(f.keyFile)
	return pemPair{cert: string(cert), key: string(key)}, errors.Join(about("--tls-cert", certErr), about("--tls-key", keyErr))
}

func (f *certificateFiles) take(pair pemPair, now time.Time) error {
	certificate, err := pair.parse(now)
	if err == nil {
		f.held.Store(certificate)
		f.taken, f.seen, f.reminded = pair, pair, time.Time{}
	}
	return err
}

// watch compares contents, since renewals also swap links and folders, and may keep a file's time.
func (f *certificateFiles) watch(ctx context.Context, publicHost string, log *slog.Logger) {
	f.announce(publicHost, log)
	ticker := time.NewTicker(filePoll)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			if f.look(now, log) {
				f.announce(publicHost, log)
			}
			f.remind(now, log)
		}
	}
}

// look takes a new pair once two looks in a row have found it: a chain that is still being written can seem whole.
func (f *certificateFiles) look(now time.Time, log *slog.Logger) (changed bool) {
	pair, err := f.read()
	if pair != f.seen {
		f.seen = pair
		return false
	}
	if err == nil && pair != f.taken {
		err = f.take(pair, now)
		changed = err == nil
	}
	if err == nil {
		f.complaint = ""
	} else if err.Error() != f.complaint {
		f.complaint = err.Error()
		log.Error("the certificate's files cannot be used, so the last good pair stays", "error", err)
	}
	return changed
}

func (f *certificateFiles) announce(publicHost string, log *slog.Logger) {
	leaf := f.held.Load().Leaf
	log.Info("serving a certificate", "file", f.certFile, "names", leaf.DNSNames, "expires", leaf.NotAfter)
	if publicHost == "" {
		return
	}
	// Only a warning, since a proxy may show browsers another certificate.
	if err := leaf.VerifyHostname(publicHost); err != nil {
		log.Warn("the certificate is not for the public URL", "error", err)
	}
}

// remind speaks daily in the last tenth of a certificate's life, but in no more than its last month, and afterwards.
func (f *certificateFiles) remind(now time.Time, log *slog.Logger) {
	const day = 24 * time.Hour
	leaf := f.held.Load().Leaf
	left := leaf.NotAfter.Sub(now)
	if left > min(leaf.NotAfter.Sub(leaf.NotBefore)/10, 30*day) || now.Sub(f.reminded) < day {
		return
	}
	f.reminded = now
	if left < 0 {
		log.Error("the certificate has expired: replace its files", "file", f.certFile, "expired", leaf.NotAfter)
	} else {
		log.Warn("the certificate expires soon: replace its files", "file", f.certFile, "expires", leaf.NotAfter)
	}
}

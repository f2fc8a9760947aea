package bootstrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/rest"
)

// checkInterval is how long a newly published CA can go unnoticed.
const checkInterval = time.Minute

// Keeper keeps a joined kubeconfig working: it renews the token and follows the CA, on disk and in
// every client made from its Config.
type Keeper struct {
	path       string
	renewEvery time.Duration
	log        *zap.Logger
	current    atomic.Pointer[session]
	failures   atomic.Int64

	// The rest belongs to whoever calls Prove, and then Run.
	credentials Credentials
	// lastRead is the file as it was last seen, and unsaved says that credentials are newer.
	lastRead []byte
	unsaved  bool
}

// session is what other goroutines see of the credentials.
type session struct {
	Credentials
	transport http.RoundTripper
	// refused says that the last answer to this token was 401.
	refused atomic.Bool
}

// Open reads a kubeconfig, and returns ErrNotJoined for one that join did not write.
func Open(path string, renewEvery time.Duration, log *zap.Logger) (*Keeper, error) {
	if renewEvery < time.Second {
		return nil, fmt.Errorf("the token can be renewed at most once a second, not every %s", renewEvery)
	}
	k := &Keeper{path: path, renewEvery: renewEvery, log: log}
	if err := k.read(); err != nil {
		return nil, err
	}
	return k, nil
}

// Config returns a configuration whose clients always use the newest token and CAs.
func (k *Keeper) Config() *rest.Config {
	return &rest.Config{Host: k.current.Load().Server.String(), Transport: k, QPS: -1}
}

// Record describes the token that is in use.
func (k *Keeper) Record() Record { return k.current.Load().Record }

// RoundTrip sends a request as the guard.
func (k *Keeper) RoundTrip(request *http.Request) (*http.Response, error) {
	current := k.current.Load()
	answer, err := current.transport.RoundTrip(request)
	if err == nil {
		current.refused.Store(answer.StatusCode == http.StatusUnauthorized)
	}
	return answer, err
}

// Ready is a readiness check. A replica that does not lead would else serve on with a dead token.
func (k *Keeper) Ready(*http.Request) error {
	if current := k.current.Load(); current.refused.Load() || time.Now().After(current.Expires) {
		return errors.New("the token has expired, or its access was withdrawn: run `kubectl glowpod invite`, and join again")
	}
	return nil
}

// Failures counts the refreshes that have failed.
func (k *Keeper) Failures() int64 { return k.failures.Load() }

// Prove renews and saves the token now, so that a guard that could not do so later does not start.
func (k *Keeper) Prove(ctx context.Context) error {
	k.report(k.followCAs(ctx))
	if err := k.renew(ctx); err != nil {
		return err
	}
	return k.save()
}

// Run refreshes until ctx ends. Whatever fails is logged and tried again, and changes nothing.
func (k *Keeper) Run(ctx context.Context) {
	interval := min(k.renewEvery, checkInterval)
	ticks := time.Tick(interval)
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks:
			// Half a tick ahead, so that a renewal falls on the nearest tick and not the one after.
			if err := k.refresh(ctx, now.Add(interval/2)); ctx.Err() == nil {
				k.report(err)
			}
		}
	}
}

func (k *Keeper) report(err error) {
	if err != nil {
		k.failures.Add(1)
		k.log.Error("could not refresh the joined kubeconfig", zap.Error(err), zap.Time("tokenExpires", k.credentials.Expires))
	}
}

func (k *Keeper) refresh(ctx context.Context, now time.Time) error {
	readErr := k.read()
	if errors.Is(readErr, fs.ErrNotExist) {
		readErr, k.unsaved = nil, true
	}
	before := k.credentials
	errs := []error{readErr, k.followCAs(ctx)}
	// The key that signs tokens is often rotated along with the CA.
	if k.due(now) || !before.Roots.Equal(k.credentials.Roots) {
		errs = append(errs, k.renew(ctx))
	}
	if readErr == nil { // else the file is someone else's now
		errs = append(errs, k.save())
	}
	return errors.Join(errs...)
}

func (k *Keeper) due(now time.Time) bool {
	age, life := now.Sub(k.credentials.Issued), k.credentials.Expires.Sub(k.credentials.Issued)
	return age < 0 || age >= min(k.renewEvery, life/2)
}

// read takes up what a new join, or another replica, has written.
func (k *Keeper) read() error {
	text, err := os.ReadFile(k.path)
	running := k.lastRead != nil
	if err != nil || (running && bytes.Equal(text, k.lastRead)) {
		return err
	}
	credentials, err := parseKubeconfig(text)
	if err != nil {
		return fmt.Errorf("%s: %w", k.path, err)
	}
	if running && (credentials.Server != k.credentials.Server || credentials.Namespace != k.credentials.Namespace) {
		return fmt.Errorf("%s now names another server or namespace: restart the guard to use it", k.path)
	}
	if err := k.use(credentials); err != nil {
		return err
	}
	k.lastRead, k.unsaved = text, false
	return nil
}

func (k *Keeper) use(credentials Credentials) error {
	transport, err := newBearer(credentials.Server, credentials.Roots, credentials.Token)
	if err != nil {
		return err
	}
	k.current.Store(&session{Credentials: credentials, transport: transport})
	k.credentials, k.unsaved = credentials, true
	return nil
}

func (k *Keeper) save() error {
	if !k.unsaved {
		return nil
	}
	if now, err := os.ReadFile(k.path); err == nil && !bytes.Equal(now, k.lastRead) {
		return nil // written since this refresh began; the next one reads it
	}
	text, err := k.credentials.kubeconfig()
	if err == nil {
		err = writeFile(k.path, text)
	}
	if err == nil {
		k.lastRead, k.unsaved = text, false
	}
	return err
}

func (k *Keeper) renew(ctx context.Context) error {
	self, err := connect(k.credentials.Server, k.credentials.Roots, k.credentials.Token)
	if err != nil {
		return err
	}
	renewed, err := k.credentials.withNewToken(ctx, self)
	if err != nil {
		return err
	}
	k.log.Info("renewed the token", zap.Time("expires", renewed.Expires))
	return k.use(renewed)
}

func (k *Keeper) followCAs(ctx context.Context) error {
	return errors.Join(k.followClusterCA(ctx), k.followClientCA(ctx))
}

func (k *Keeper) followClusterCA(ctx context.Context) error {
	next := k.credentials
	published, peer, err := FetchClusterCAVerified(ctx, next.Server, next.Roots)
	if err != nil || published.Equal(next.Roots) {
		return err
	}
	if err := published.Verify(peer); err != nil {
		return fmt.Errorf("cluster-info's CAs do not verify the API server's present certificate, so the old ones stay. Publish old and new together until the rotation ends: %w", err)
	}
	next.Roots = published
	k.log.Info("the cluster's CAs changed", zap.Strings("hashes", published.Hashes()))
	return k.use(next)
}

func (k *Keeper) followClientCA(ctx context.Context) error {
	published, err := k.credentials.clientCA(ctx)
	if err != nil {
		return err
	}
	path := ClientCAPath(k.path)
	if saved, _ := os.ReadFile(path); bytes.Equal(saved, published.PEM()) { // one that is missing is written
		return nil
	}
	if err := writeFile(path, published.PEM()); err != nil {
		return err
	}
	k.log.Info("the client CAs changed", zap.Strings("hashes", published.Hashes()))
	return nil
}

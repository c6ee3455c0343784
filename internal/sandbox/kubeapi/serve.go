package kubeapi

import (
	"errors"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// reply is sent once the cluster's lock is released.
type reply func(http.ResponseWriter)

func respond(code int, contentType string, body []byte) reply {
	return func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(code)
		_, _ = w.Write(body) // a client that has gone cannot be told
	}
}

func respondJSON(code int, body any) reply {
	return respond(code, runtime.ContentTypeJSON, encode(body))
}

func failure(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message,
	}}
}

var (
	errNoSuchPath  = failure(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")
	errUnavailable = apierrors.NewServiceUnavailable("apiserver not ready")
	statusType     = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
)

func statusOf(err error) metav1.Status {
	var known *apierrors.StatusError
	if !errors.As(err, &known) {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.TypeMeta = statusType
	return status
}

// ServeHTTP serves the Kubernetes API, always in JSON.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	send, err := c.handle(r)
	if err != nil {
		status := statusOf(err)
		send = respondJSON(int(status.Code), status)
	}
	send(w)
}

func (c *Cluster) handle(r *http.Request) (reply, error) {
	caller, err := c.authenticate(r)
	if err != nil {
		return nil, err
	}
	req, err := parseRequest(r)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.serving() {
		return nil, errUnavailable
	}
	if req.user, err = c.store.impersonate(caller, r.Header); err != nil {
		return nil, err
	}
	if err := c.store.authorize(req.user, req.wants()); err != nil {
		return nil, err
	}
	switch {
	case req.resource == "" && req.verb == "get":
		return c.discover(req)
	case req.kind == nil:
		return nil, errNoSuchPath
	default:
		return c.dispatch(req)
	}
}

func (c *Cluster) dispatch(r *request) (reply, error) {
	switch named, whole := r.name != "", r.resource == r.kind.plural; {
	case r.verb == "create" && r.resource == evictionResource:
		return c.serveEviction(r)
	case r.verb == "get" && r.resource != evictionResource:
		return c.serveGet(r)
	case r.verb == "list":
		return c.serveList(r)
	case r.verb == "watch":
		return c.serveWatch(r)
	case r.verb == "create" && !named:
		return c.serveCreate(r)
	case r.verb == "update" && named && whole:
		return c.serveUpdate(r)
	case r.verb == "patch" && named && whole:
		return c.servePatch(r)
	case r.verb == "delete" && whole:
		return c.serveDelete(r)
	default:
		return nil, apierrors.NewMethodNotSupported(r.kind.resource(), r.verb)
	}
}

// target finds the object that a request names.
func (c *Cluster) target(r *request) (object, error) {
	obj := c.store.objects[r.kind][key{r.namespace, r.name}]
	if obj == nil {
		return nil, apierrors.NewNotFound(r.kind.resource(), r.name)
	}
	return obj, nil
}

func (c *Cluster) serveGet(r *request) (reply, error) {
	obj, err := c.target(r)
	if err != nil {
		return nil, err
	}
	if r.resource == "pods/log" {
		return serveLog(r, as[*corev1.Pod](obj))
	}
	return respondJSON(http.StatusOK, r.present(obj)), nil
}

type objectList struct {
	metav1.TypeMeta `json:",inline"`

	Metadata metav1.ListMeta `json:"metadata"`
	Items    []object        `json:"items"`
}

// serveList ignores a limit, as a server may.
func (c *Cluster) serveList(r *request) (reply, error) {
	revision, err := c.requestedRevision(r)
	if err != nil {
		return nil, err
	}
	if r.query("resourceVersionMatch") == string(metav1.ResourceVersionMatchExact) && revision != c.store.revision {
		return nil, tooOld(revision)
	}
	meta := metav1.ListMeta{ResourceVersion: strconv.FormatInt(c.store.revision, 10)}
	if r.wantsTable() {
		return respondJSON(http.StatusOK, nodeTable(meta, c.selected(r)...)), nil
	}
	return respondJSON(http.StatusOK, objectList{
		TypeMeta: metav1.TypeMeta{APIVersion: r.kind.GroupVersion().String(), Kind: r.kind.Kind + "List"},
		Metadata: meta, Items: c.selected(r),
	}), nil
}

func (c *Cluster) selected(r *request) []object {
	matching := []object{}
	for _, obj := range list[object](c.store, r.kind) {
		if r.selects(obj) {
			matching = append(matching, obj)
		}
	}
	return matching
}

// requestedRevision is zero if any will do.
func (c *Cluster) requestedRevision(r *request) (int64, error) {
	text := r.query("resourceVersion")
	if text == "" {
		return 0, nil
	}
	revision, err := strconv.ParseInt(text, 10, 64)
	if err != nil || revision < 0 {
		return 0, apierrors.NewBadRequest("invalid resource version: " + text)
	}
	if revision > c.store.revision {
		tooLarge := apierrors.NewTimeoutError("Too large resource version: "+text, 0)
		tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge}}
		return 0, tooLarge
	}
	return revision, nil
}

func tooOld(revision int64) error {
	return apierrors.NewResourceExpired("too old resource version: " + strconv.FormatInt(revision, 10))
}

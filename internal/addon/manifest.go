package addon

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The limits of one manifest. Helm keeps a release in one Secret, which holds 1 MiB.
const (
	MaxManifestBytes   = 512 << 10
	MaxManifestObjects = 500
)

const definitionKind = "CustomResourceDefinition"

// dataKinds take data with them when they are deleted.
var dataKinds = []string{"Namespace", "PersistentVolumeClaim", "PersistentVolume", "StatefulSet", definitionKind}

// object is one Kubernetes object of a manifest.
type object tree

func (o object) text(path ...string) string {
	var at any = tree(o)
	for _, key := range path {
		inner, _ := at.(tree)
		at = inner[key]
	}
	text, _ := at.(string)
	return text
}

func (o object) kind() string { return o.text("kind") }

// mayHoldData is true of every custom resource too, since its operator may keep a database for it.
func (o object) mayHoldData() bool {
	group, _, _ := strings.Cut(o.text("apiVersion"), "/")
	return slices.Contains(dataKinds, o.kind()) || strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

func (o object) name() string { return o.text("metadata", "name") }

func (o object) group() string {
	version := o.text("apiVersion")
	return version[:max(0, strings.IndexByte(version, '/'))]
}

func (o object) String() string { return fmt.Sprintf("%.70s %.70s", o.kind(), o.name()) }

// identity is the same for an object before and after an edit.
func (o object) identity() string {
	namespace := o.text("metadata", "namespace")
	if slices.Contains([]string{"Namespace", "PersistentVolume", definitionKind}, o.kind()) {
		namespace = ""
	}
	return strings.Join([]string{o.group(), o.kind(), namespace, o.name()}, "/")
}

// objectsOf reads a manifest as kubectl does. Each object gets a namespace, which Helm drops from those that have none.
func objectsOf(m *cluster.OwnManifest) ([]object, error) {
	if len(m.Content) > MaxManifestBytes {
		return nil, sentence("The manifest has %d bytes; the most is %d. Split it into several.", len(m.Content), MaxManifestBytes)
	}
	if _, err := countMappings(m.Content); err != nil {
		return nil, err
	}
	var objects []object
	for documents := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(m.Content))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		var read tree
		if err == nil {
			read, err = readTree(string(document))
		}
		if err != nil {
			return nil, sentence("Object %d cannot be read: %.150s.", len(objects)+1, err)
		}
		objects = appendObjects(objects, read)
	}
	if len(objects) > MaxManifestObjects {
		return nil, sentence("The manifest has %d objects; the most is %d. Split it into several.", len(objects), MaxManifestObjects)
	}
	for i, o := range objects {
		metadata, _ := o["metadata"].(tree)
		if o.text("apiVersion") == "" || o.kind() == "" || o.name() == "" {
			return nil, sentence("Object %d needs an apiVersion, a kind and a metadata.name, each as text.", i+1)
		} else if namespace := metadata["namespace"]; namespace == nil || namespace == "" {
			metadata["namespace"] = m.Namespace
		}
	}
	return objects, nil
}

// appendObjects takes a list's items in its place.
func appendObjects(objects []object, read tree) []object {
	items, hasItems := read["items"].([]any)
	if read == nil {
		return objects
	} else if !hasItems || !strings.HasSuffix(object(read).kind(), "List") {
		return append(objects, read)
	}
	for _, item := range items {
		inner, _ := item.(tree)
		objects = append(objects, inner)
	}
	return objects
}

// Namespaces lists those that have to exist before the chart is handed to Helm.
func (c Chart) Namespaces() []string {
	if c.manifest == nil {
		if c.Secret.Name != "" && c.Namespace != systemNamespace {
			return []string{c.Namespace}
		}
		return nil
	}
	objects, _ := objectsOf(c.manifest)
	if slices.ContainsFunc(objects, func(o object) bool { return o.kind() == "Namespace" && o.name() == c.manifest.Namespace }) {
		return nil
	}
	return []string{c.manifest.Namespace}
}

// droppedData names the objects that hold data, and that an edit takes out of a manifest.
func droppedData(before, after *cluster.OwnManifest) []string {
	if before.Content == after.Content && before.Namespace == after.Namespace {
		return nil
	}
	was, _ := objectsOf(before)
	is, _ := objectsOf(after)
	kept := map[string]bool{}
	for _, o := range is {
		kept[o.identity()] = true
	}
	var dropped []string
	for _, o := range was {
		if o.mayHoldData() && !kept[o.identity()] {
			dropped = append(dropped, o.String())
		}
	}
	return dropped
}

func manifestWarnings(m *cluster.OwnManifest) []string {
	objects, _ := objectsOf(m)
	i := slices.IndexFunc(objects, func(o object) bool { return o.kind() == "Secret" && (o["data"] != nil || o["stringData"] != nil) })
	if i < 0 {
		return nil
	}
	return []string{fmt.Sprintf("Manifest %s holds %s. A spec is not sealed: everyone in the team can read it.", m.Name, objects[i])}
}

// checkObjects refuses what Helm could never install.
func checkObjects(objects []object) error {
	if len(objects) == 0 {
		return sentence("A manifest needs at least one object.")
	}
	seen, defined := map[string]bool{}, map[string]bool{}
	for _, o := range objects {
		if o.kind() == definitionKind {
			defined[o.text("spec", "group")+"/"+o.text("spec", "names", "kind")] = true
		}
	}
	for _, o := range objects {
		switch {
		case seen[o.identity()]:
			return sentence("%s is there twice.", o)
		case defined[o.group()+"/"+o.kind()]:
			return sentence("%s is of a kind that this manifest defines. Move it to a second manifest that needs this one.", o)
		case upgradesK3s(o):
			return sentence("%s would upgrade Kubernetes, which k3yard does. Change kubernetes.version instead.", o)
		}
		seen[o.identity()] = true
	}
	return nil
}

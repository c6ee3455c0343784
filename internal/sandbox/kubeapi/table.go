package kubeapi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
)

const none = "<none>"

// wantsTable is true only for nodes. kubectl prints other kinds by name and age.
func (r *request) wantsTable() bool {
	return r.kind == nodes && strings.Contains(r.http.Header.Get("Accept"), "as=Table")
}

// present gives one object in the form that the client asked for.
func (r *request) present(obj object) runtime.Object {
	if r.wantsTable() {
		return nodeTable(metav1.ListMeta{ResourceVersion: obj.GetResourceVersion()}, obj)
	}
	return obj
}

func nodeTable(listMeta metav1.ListMeta, objects ...object) *metav1.Table {
	api := metav1.SchemeGroupVersion.String()
	table := &metav1.Table{
		TypeMeta: metav1.TypeMeta{APIVersion: api, Kind: "Table"},
		ListMeta: listMeta,
		ColumnDefinitions: []metav1.TableColumnDefinition{
			{Name: "Name", Type: "string", Format: "name"},
			{Name: "Status", Type: "string"},
			{Name: "Roles", Type: "string"},
			{Name: "Age", Type: "string"},
			{Name: "Version", Type: "string"},
			{Name: "Internal-IP", Type: "string", Priority: 1},
			{Name: "External-IP", Type: "string", Priority: 1},
		},
		Rows: []metav1.TableRow{},
	}
	for _, obj := range objects {
		node, partial := as[*corev1.Node](obj), meta.AsPartialObjectMetadata(obj)
		partial.TypeMeta = metav1.TypeMeta{APIVersion: api, Kind: "PartialObjectMetadata"}
		table.Rows = append(table.Rows, metav1.TableRow{
			Cells: []any{
				node.Name, statusCell(node), rolesCell(node), duration.HumanDuration(time.Since(node.CreationTimestamp.Time)),
				node.Status.NodeInfo.KubeletVersion,
				cmp.Or(nodeAddress(node, corev1.NodeInternalIP), none), cmp.Or(nodeAddress(node, corev1.NodeExternalIP), none),
			},
			Object: runtime.RawExtension{Object: partial},
		})
	}
	return table
}

func statusCell(node *corev1.Node) string {
	status := "NotReady"
	if isReady(node) {
		status = "Ready"
	}
	if node.Spec.Unschedulable {
		status += ",SchedulingDisabled"
	}
	return status
}

func rolesCell(node *corev1.Node) string {
	var roles []string
	for label := range node.Labels {
		if role, ok := strings.CutPrefix(label, rolePrefix); ok {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	return cmp.Or(strings.Join(roles, ","), none)
}

func nodeAddress(node *corev1.Node, wanted corev1.NodeAddressType) string {
	for _, address := range node.Status.Addresses {
		if address.Type == wanted {
			return address.Address
		}
	}
	return ""
}

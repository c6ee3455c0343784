package charts

// ConfigMap holds only the keys that the sandbox knows of.
type ConfigMap struct {
	Name string
	Data map[string]string
}

// ConfigMaps gives those that the release installs.
func (r Release) ConfigMaps() []ConfigMap {
	switch r.Chart {
	case CephRBDChart, CephFSChart:
		return r.cephConfigMaps()
	case CiliumChart:
		return []ConfigMap{r.ciliumConfig()}
	}
	return nil
}

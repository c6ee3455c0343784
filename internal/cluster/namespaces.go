package cluster

func (s *Spec) validateNamespaces(*Problems) {}

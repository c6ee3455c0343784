package addon

func workloadEntries() []Addon { return nil }

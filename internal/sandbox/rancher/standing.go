package rancher

import (
	"encoding/json"

	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
)

// StandingToken is an API token of the Rancher that stands alone.
const StandingToken = "token-sandbox:simulated-rancher-api-token"

// fileStore keeps the state as JSON, so that no caller shares it.
type fileStore struct {
	file  statefile.File
	state json.RawMessage
}

func (f *fileStore) Load() (state State, err error) {
	err = json.Unmarshal(f.state, &state)
	return state, err
}

func (f *fileStore) Save(state State) error {
	f.state = encode(state)
	return f.file.Save(f.state)
}

// NewStanding is a Rancher that runs on no simulated cluster, and has been set up. Whoever serves it has its address and its authority.
func NewStanding(file statefile.File, url, authority string) (*Server, error) {
	store := &fileStore{file: file, state: encode(State{AdminPassword: randomName(20), Tokens: []string{StandingToken}, Clusters: []*Cluster{Local()}})}
	if err := file.Load(&store.state); err != nil {
		return nil, err
	}
	s := New(store)
	return s, s.Change(func(state *State) { state.ServerURL, state.CA = url, authority })
}

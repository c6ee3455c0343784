package store

import (
	"bytes"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	meters      table[ledger.Meter]    = "meters"      // by cluster id
	spendings   table[ledger.Spending] = "usage"       // by month and payer
	keptVolumes table[ledger.Source]   = "keptVolumes" // by cluster id
	standings   table[ledger.Standing] = "standings"   // by team and its creation

	// SpendingsEach is how many of a team's clusters are kept apart in one month.
	SpendingsEach = 1000
)

// Holdings is everything that costs money, at one moment.
type Holdings struct {
	Teams    []*team.Team
	Accounts []*cloud.Account
	// Clusters are those of SharedClusters, which nobody may change.
	Clusters []*cluster.Cluster
	// Kept are the volumes that deleted clusters left.
	Kept []*ledger.Source
}

// Holdings reads in one transaction, so that a cluster's volumes never count twice or not at all.
func (s *Store) Holdings() (Holdings, error) {
	return view(s, func(tx *bolt.Tx) (h Holdings, _ error) {
		var errs [4]error
		h.Teams, errs[0] = teams.all(tx)
		h.Accounts, errs[1] = accounts.all(tx)
		h.Clusters, errs[2] = clusters.allShared(tx, &s.shared.clusters)
		h.Kept, errs[3] = keptVolumes.all(tx)
		return h, errors.Join(errs[:]...)
	})
}

// noteKeptVolumes passes the volumes that a cluster leaves behind on to its team.
func noteKeptVolumes(tx *bolt.Tx, farewell *cluster.Farewell) error {
	if !slices.ContainsFunc(farewell.Left, func(l cluster.Leftover) bool { return l.Resource == string(cloud.Volume) }) {
		return nil
	}
	c, clusterErr := clusters.get(tx, farewell.Name)
	t, teamErr := teams.get(tx, farewell.Team)
	account, accountErr := accounts.get(tx, farewell.Account)
	if err := errors.Join(clusterErr, teamErr, accountErr); err != nil {
		return err
	}
	source := ledger.SourceOf(c, t, account.Simulated)
	source.Lines = slices.DeleteFunc(source.Lines, func(line cluster.BillLine) bool { return line.What != cluster.VolumeLine })
	return keptVolumes.put(tx, c.ID, &source)
}

// KeptVolumes lists what deleted clusters left.
func (s *Store) KeptVolumes() ([]*ledger.Source, error) { return view(s, keptVolumes.all) }

// PutKeptVolumes stores what is left of a deleted cluster, and forgets it if that is nothing.
func (s *Store) PutKeptVolumes(kept *ledger.Source) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if len(kept.Lines) == 0 {
			return keptVolumes.delete(tx, kept.ID)
		}
		return keptVolumes.put(tx, kept.ID, kept)
	})
}

// Meters lists the running meters.
func (s *Store) Meters() ([]*ledger.Meter, error) { return view(s, meters.all) }

// Post stores meters together with their charges, so that a crash charges nothing
// twice. It forgets the months before oldest.
func (s *Store) Post(posting ledger.Posting, oldest ledger.Month) error {
	return s.db.Update(func(tx *bolt.Tx) (err error) {
		for _, m := range posting.Meters {
			err = errors.Join(err, meters.put(tx, m.ID, m))
		}
		for _, id := range posting.Stopped {
			err = errors.Join(err, meters.delete(tx, id))
		}
		for _, c := range posting.Charges {
			err = errors.Join(err, charge(tx, c))
		}
		for _, key := range keysBetween(spendings.bucket(tx), "", string(oldest)) {
			err = errors.Join(err, spendings.delete(tx, key))
		}
		return err
	})
}

func charge(tx *bolt.Tx, c ledger.Charge) error {
	month := string(ledger.MonthOf(c.Day)) + "/"
	if !spendings.has(tx, month+c.Key()) && len(keysUnder(spendings.bucket(tx), month+c.Team+"/")) >= SpendingsEach {
		c.Cluster = ""
	}
	spending, err := spendings.get(tx, month+c.Key())
	if errors.Is(err, ErrNotFound) {
		spending = &ledger.Spending{Payer: c.Payer}
	} else if err != nil {
		return err
	}
	spending.Add(c)
	return spendings.put(tx, month+c.Key(), spending)
}

func keysUnder(bucket *bolt.Bucket, prefix string) []string {
	return keysBetween(bucket, prefix, prefix+"\xff")
}

func keysBetween(bucket *bolt.Bucket, from, before string) (keys []string) {
	cursor := bucket.Cursor()
	for key, _ := cursor.Seek([]byte(from)); key != nil && bytes.Compare(key, []byte(before)) < 0; key, _ = cursor.Next() {
		keys = append(keys, string(key))
	}
	return keys
}

// Books reads a month's spendings, and the meters that hold what has been spent since.
func (s *Store) Books(month ledger.Month) (spent []*ledger.Spending, running []*ledger.Meter, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		for _, key := range keysUnder(spendings.bucket(tx), string(month)+"/") {
			spending, err := spendings.get(tx, key)
			if err != nil {
				return err
			}
			spent = append(spent, spending)
		}
		running, err = meters.all(tx)
		return err
	})
	return spent, running, err
}

func standingKey(t *team.Team) string {
	return ledger.Payer{Team: t.Name, TeamSince: t.CreatedAt}.Key()
}

// Standing is zero for a team that is within its budget.
func (s *Store) Standing(t *team.Team) (ledger.Standing, error) {
	standing, err := view(s, func(tx *bolt.Tx) (*ledger.Standing, error) { return standings.get(tx, standingKey(t)) })
	if errors.Is(err, ErrNotFound) {
		return ledger.Standing{}, nil
	} else if err != nil {
		return ledger.Standing{}, err
	}
	return *standing, nil
}

// PutStanding replaces a team's standing.
func (s *Store) PutStanding(t *team.Team, standing ledger.Standing) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if standing.Equal(ledger.Standing{}) {
			return standings.delete(tx, standingKey(t))
		}
		return standings.put(tx, standingKey(t), &standing)
	})
}

package api

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/backup/schedule"
	"github.com/k3yard/k3yard/internal/service"
)

// BackupSettings say where and when k3yard backs itself up. With neither a folder nor a storage, it does not.
type BackupSettings struct {
	Folder       string    `json:"folder,omitempty" doc:"An absolute path on k3yard's host, which is created and tried"`
	Storage      string    `json:"storage,omitempty" doc:"The name of an S3 storage"`
	Every        string    `json:"every,omitempty" doc:"1m to 90d, or never. 1d if left out"`
	Keep         *int      `json:"keep,omitempty" doc:"1 to 500. 14 if left out"`
	Key          string    `json:"keyFingerprint,omitempty" readOnly:"true" doc:"Names the sealing key, without which no backup opens"`
	LastGood     time.Time `json:"lastGood,omitzero" readOnly:"true" required:"false" doc:"When the newest backup, stored or downloaded, was taken"`
	Next         time.Time `json:"next,omitzero" readOnly:"true" required:"false"`
	Failure      string    `json:"failure,omitempty" readOnly:"true" doc:"Why the last backup failed, until one succeeds"`
	Held         bool      `json:"held,omitempty" readOnly:"true" doc:"A restore awaits its review, so no backup is deleted"`
	InDataFolder bool      `json:"inDataFolder,omitempty" readOnly:"true" doc:"The backups would be lost together with the data"`
}

// BackupRun is one attempt to put a backup into its place.
type BackupRun struct {
	ID        string         `json:"id"`
	State     schedule.State `json:"state" enum:"running,done,failed,interrupted"`
	StartedAt time.Time      `json:"startedAt"`
	By        string         `json:"by,omitempty" doc:"Absent for the schedule"`
	Address   string         `json:"address,omitempty" doc:"The path or s3:// address that k3yard restore takes"`
	Size      int64          `json:"size,omitempty" doc:"In bytes"`
	Key       string         `json:"keyFingerprint,omitempty"`
	Kept      bool           `json:"kept" doc:"False once retention has deleted it"`
	Problem   string         `json:"problem,omitempty" doc:"Why it failed, or why it could not delete older backups"`
}

func (h *handlers) routeOwnBackups() {
	const settings = "/settings/backups"
	route(h, huma.Operation{
		OperationID: "get-backup-settings", Method: http.MethodGet, Path: settings, Summary: "Read the settings and the state of k3yard's own backups",
	}, func(ctx context.Context, actor service.Actor, _ *struct{}) (*reply[BackupSettings], error) {
		return toBackupSettings(h.service.BackupStatus(ctx, actor))
	})
	route(h, huma.Operation{OperationID: "set-backup-settings", Method: http.MethodPut, Path: settings, Summary: "Set where and when k3yard backs itself up"}, h.setBackupSettings)
	route(h, huma.Operation{OperationID: "list-backups", Method: http.MethodGet, Path: "/backups", Summary: "List k3yard's own backups and failures, newest first"}, h.listBackups)
	route(h, huma.Operation{
		OperationID: "back-up", Method: http.MethodPost, Path: "/backups", Summary: "Back k3yard up to the configured place", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, actor service.Actor, _ *struct{}) (*reply[BackupRun], error) {
		run, err := h.service.BackUp(ctx, actor)
		return &reply[BackupRun]{Body: toBackupRun(run)}, err
	})
	route(h, huma.Operation{
		OperationID: "download-backup", Method: http.MethodGet, Path: "/backups/download", Summary: "Download a fresh backup of k3yard",
		Responses: map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/octet-stream": {}}}},
	}, h.downloadBackup)
}

func (h *handlers) setBackupSettings(ctx context.Context, actor service.Actor, in *struct{ Body BackupSettings }) (*reply[BackupSettings], error) {
	wanted := schedule.Settings{Folder: in.Body.Folder, Storage: in.Body.Storage, Every: in.Body.Every, Keep: schedule.DefaultKeep}
	if in.Body.Keep != nil {
		wanted.Keep = *in.Body.Keep
	}
	return toBackupSettings(h.service.SetBackupSettings(ctx, actor, wanted))
}

func toBackupSettings(status service.BackupStatus, err error) (*reply[BackupSettings], error) {
	s := status.Settings
	body := BackupSettings{
		Folder: s.Folder, Storage: s.Storage, Every: s.Every, Keep: &s.Keep,
		Key: status.Key, LastGood: status.History.LastGood(), Next: status.Next, Held: status.Held, InDataFolder: status.InDataFolder,
	}
	if failures := status.History.Failures(); len(failures) > 0 && s.HasPlace() {
		body.Failure = failures[0].Problem
	}
	return &reply[BackupSettings]{Body: body}, err
}

func (h *handlers) listBackups(ctx context.Context, actor service.Actor, paging *Paging) (*reply[Page[BackupRun]], error) {
	status, err := h.service.BackupStatus(ctx, actor)
	runs, page := status.History.Runs, Page[BackupRun]{Items: []BackupRun{}}
	if paging.Cursor != "" {
		// The list ends at a run that has been forgotten meanwhile.
		last := slices.IndexFunc(runs, func(run schedule.Run) bool { return run.ID == paging.Cursor })
		if runs = runs[last+1:]; last < 0 {
			runs = nil
		}
	}
	if len(runs) > paging.Limit {
		runs = runs[:paging.Limit]
		page.Next = runs[len(runs)-1].ID
	}
	for _, run := range runs {
		page.Items = append(page.Items, toBackupRun(run))
	}
	return &reply[Page[BackupRun]]{Body: page}, err
}

func toBackupRun(run schedule.Run) BackupRun {
	shown := BackupRun{ID: run.ID, State: run.State, StartedAt: run.StartedAt, By: run.By, Kept: run.Kept, Problem: run.Problem}
	if run.Name != "" && run.State != schedule.Failed {
		shown.Address, shown.Size, shown.Key = run.Place+run.Name, run.Size, run.Key
	}
	return shown
}

func (h *handlers) downloadBackup(ctx context.Context, actor service.Actor, _ *struct{}) (*huma.StreamResponse, error) {
	download, err := h.service.DownloadBackup(ctx, actor)
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		stream.SetHeader("Content-Type", "application/octet-stream")
		stream.SetHeader("Content-Disposition", `attachment; filename="`+download.Name+`"`)
		// By the length, a client knows half a file from the whole.
		stream.SetHeader("Content-Length", strconv.FormatInt(download.Size, 10))
		if err := download.Send(stream.BodyWriter()); err != nil {
			h.log.WarnContext(ctx, "a download of a backup broke off", "error", err)
		}
	}}, err
}

package shell_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

func run(t *testing.T, script string) (stdout string, status int) {
	t.Helper()
	d, err := disk.Open("")
	require.NoError(t, err)
	folder := disk.File{Mode: fs.ModeDir | 0o755}
	require.NoError(t, d.Put(map[string]disk.File{"/root": folder, "/tmp": folder, "/root/list": {Mode: 0o644, Data: []byte("a 1\nb 2\nc+ 3\n")}}))
	system := &shell.System{Disk: d, Speed: 1e6, Commands: map[string]shell.Command{}}
	require.NoError(t, system.Install())
	var out strings.Builder
	p := system.Command("bash", "-c", script)
	p.Stdout = &out
	status = p.Run(t.Context())
	return out.String(), status
}

func TestCommandsPrintWhatUbuntuWould(t *testing.T) {
	for script, want := range map[string]string{
		`head -n 1 list; tail -1 list; tail -n +3 list; head -c 3 list`:            "a 1\nc+ 3\nc+ 3\na 1",
		`grep 'c+' list; grep -Ec 'a|b' list; grep -vx 'a 1' list | wc -l`:         "c+ 3\n2\n2\n",
		`cut -d' ' -f2 list | tr -d '\n'; echo abcd | cut -c 2-3`:                  "123bc\n",
		`printf hi | base64 | base64 -d; seq 2`:                                    "hi1\n2\n",
		`sha256sum list >sum; sha256sum -c sum; printf '' | sha256sum | head -c 8`: "list: OK\ne3b0c442",
		`mkdir -p a/b; cp list a/b; mv a c; cd c; echo */*; pwd -P; ls`:            "b/list\n/root/c\nb\n",
		`umask 077; mkdir d; sh -c 'touch f; echo >g'; stat -c %a d f g`:           "700\n600\n600\n",
		`(umask 077); touch f; chmod u+x,go-r f; stat -c %a f`:                     "700\n",
		`install -D -m 640 list x/y; stat -c %a x x/y; cmp list x/y`:               "755\n640\n",
		`printf '#!/bin/sh\necho "$1"' >s; chmod +x s; test -x s && ./s word`:      "word\n",
		`A=1; export B=2; C=3 sh -c 'echo "$A$B$C"'`:                               "23\n",
		`echo 'echo "$1"' | sh -s -- piped; echo A=5 >vars; . ./vars; echo $A`:     "piped\n5\n",
		`f() { :; }; command -v cat; command -v f; command -v cd; sleep 1h`:        "/usr/bin/cat\nf\ncd\n",
		`d=$(mktemp -d); touch "$d/f"; rm -rf "$d" missing; ls /tmp; dirname /a/b`: "/a\n",
	} {
		out, status := run(t, "set -e; "+script)
		assert.Equal(t, want, out, script)
		assert.Zero(t, status, script)
	}
}

func TestMistakesFail(t *testing.T) {
	for script, want := range map[string]int{
		`apt-get update`:           127,
		`cat --colour list`:        2,
		`./list`:                   126,
		`echo >missing/file`:       1,
		`mkdir a/b`:                1,
		`mv list missing/`:         1,
		`rm /tmp`:                  1,
		`rm missing`:               1,
		`chmod 999 list`:           1,
		`install -o nobody list x`: 1,
		`grep z list`:              1,
		`grep a missing`:           2,
		`sha256sum list >s; >list; sha256sum -c s`: 1,
		`sh -c 'set -o pipefail; true'`:            2,
		`sh -c '[[ a ]]'`:                          2,
		`sh -c '[ a == a ]'`:                       2,
		`sh -c 'source list'`:                      127,
		`sh -c 'a=(1 2)'`:                          2,
		`sh -ec 'false; true'`:                     1,
		`test -O list`:                             2,
		`cat <(echo a)`:                            2,
	} {
		_, status := run(t, script)
		assert.Equal(t, want, status, script)
	}
}

func TestScriptsCannotSeeTheHost(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tool"), []byte("#!/bin/sh\ntrue\n"), 0o700)) //nolint:gosec // it has to be executable
	for _, script := range []string{
		`cd "$D"`, `test -x "$D/tool"`, `[[ -e $D ]]`, `cat <"$D/tool"`, `. "$D/tool"`, `"$D/tool"`, `echo >"$D/new"`,
		`PATH=$D; command -v tool`, `PATH=$D; builtin command -v tool`, `PATH=$D; type tool`, `PATH=$D; exec tool`,
		`echo "$D"/* | grep tool`,
	} {
		_, status := run(t, "D='"+dir+"'; "+script)
		assert.NotZero(t, status, script)
	}
	assert.NoFileExists(t, filepath.Join(dir, "new"))
}

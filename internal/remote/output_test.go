package remote

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAGreetingIsNotPartOfTheOutput(t *testing.T) {
	const answer = "x86_64\n" + outputMark + "\nmore"
	for _, greeting := range []string{"", "Welcome!\n\n", "\x1b[0m"} {
		printed := greeting + outputMark + "\n" + answer
		for _, arriving := range []io.Reader{strings.NewReader(printed), iotest.OneByteReader(strings.NewReader(printed))} {
			var output strings.Builder
			_, err := io.Copy(&afterMark{to: &output}, arriving)
			require.NoError(t, err)
			assert.Equal(t, answer, output.String())
		}
	}
}

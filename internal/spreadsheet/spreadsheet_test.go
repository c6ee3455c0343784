package spreadsheet_test

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/spreadsheet"
)

func TestTextNeverBecomesAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-A1": "'-A1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "\t=1": "\t'=1", "＝1": "'＝1",
		"a;=1": "a;'=1", "a\n=1": "a\n'=1", `a,"b"`: `a,"b"`, "-12.50": "-12.50", "shop-staging": "shop-staging",
	} {
		var file strings.Builder
		require.NoError(t, spreadsheet.Write(&file, [][]string{{cell, "next"}}))
		rows, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, [][]string{{want, "next"}}, rows)
	}
}

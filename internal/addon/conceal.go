package addon

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// shortestConcealed leaves a log readable when a secret also holds the likes of "replicas: 2".
const shortestConcealed = 4

// Conceal takes each value of some sealed values out of a log, in the spellings that Helm and Kubernetes quote it in.
func Conceal(log string, sealed []string) string {
	var spellings []string
	for _, text := range sealed {
		values, _ := readValues(text)
		spellings = appendSpellings(spellings, values)
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range spellings {
		if len(spelling) >= shortestConcealed {
			pairs = append(pairs, spelling, "[secret]")
		}
	}
	return strings.NewReplacer(pairs...).Replace(log)
}

func appendSpellings(all []string, value any) []string {
	switch value := value.(type) {
	case tree:
		for _, inner := range value {
			all = appendSpellings(all, inner)
		}
	case []any:
		for _, inner := range value {
			all = appendSpellings(all, inner)
		}
	case json.Number:
		number, _ := value.Float64()
		all = append(all, value.String(), strconv.FormatFloat(number, 'g', -1, 64))
	case string:
		inGo := strconv.Quote(value)
		inJSON, _ := json.Marshal(value)
		all = append(all, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]), base64.StdEncoding.EncodeToString([]byte(value)))
		for line := range strings.Lines(value) {
			all = append(all, strings.TrimSpace(line))
		}
	}
	return all
}

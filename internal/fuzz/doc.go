// Package fuzz holds fuzz targets for the parsers of other packages, so that one instrumented build serves them all.
package fuzz

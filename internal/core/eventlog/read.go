package eventlog

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
)

// ReadRows reads all of one file of either log.
func ReadRows[Row Outcome | Event](file io.Reader) ([]Row, error) {
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	var rows []Row
	for decoder := json.NewDecoder(text); ; {
		var row Row
		if err := decoder.Decode(&row); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
}

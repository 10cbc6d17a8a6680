package display

import (
	"bufio"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestParseTime_ReadsDayNamesInLocalTime(t *testing.T) {
	location, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	monday := time.Date(2027, 3, 29, 0, 30, 0, 0, location) // the day after the clocks went forward
	for value, expected := range map[string]string{
		"today":            "Mar 29 00:00 to Mar 30 00:00",
		"Yesterday":        "Mar 28 00:00 to Mar 29 00:00",
		"monday":           "Mar 29 00:00 to Mar 30 00:00",
		"tue":              "Mar 23 00:00 to Mar 24 00:00",
		"2027-01-31":       "Jan 31 00:00 to Feb 1 00:00",
		"2027-01-31 10:15": "Jan 31 10:15 to Jan 31 10:15",
		"12h":              "Mar 28 12:30 to Mar 28 12:30",
	} {
		start, startErr := ParseTime(value, monday)
		end, endErr := ParseEndTime(value, monday)
		actual := start.Format("Jan 2 15:04") + " to " + end.Format("Jan 2 15:04")
		if actual != expected || startErr != nil || endErr != nil {
			t.Errorf("%q gives %s (%v, %v), expected %s", value, actual, startErr, endErr, expected)
		}
	}
	for _, value := range []string{"", "t", "tomorrow", "01/02/2027"} {
		if parsed, err := ParseTime(value, monday); err == nil {
			t.Errorf("%q gives %s, expected an error", value, parsed)
		}
	}
}

func TestPrintTable_FitsTerminalWidth(t *testing.T) {
	for width, expected := range map[int]string{
		0:  "0123456789ab  /home/dev/work/clients/shop  1,234,567  修正します the cart and checkout",
		75: "0123456789ab  …e/dev/work/clients/shop  1,234,567  修正します the cart and…",
		50: "0123456789ab  …ork/clients/shop  修正します the c…",
		32: "0123456789ab  …ts/shop  修正し…",
	} {
		var output strings.Builder
		terminal := &Terminal{out: bufio.NewWriter(&output), width: width}
		terminal.PrintTable([]string{"=ID", "PROJECT", "?>TOKENS", "TITLE"},
			[][]string{{"0123456789ab", "/home/dev/work/clients/shop", "1,234,567", "修正します the cart and checkout"}})
		if err := terminal.Flush(); err != nil {
			t.Fatal(err)
		}
		if actual := strings.Split(output.String(), "\n")[1]; actual != expected {
			t.Errorf("at width %d the row is %q, expected %q", width, actual, expected)
		}
	}
}

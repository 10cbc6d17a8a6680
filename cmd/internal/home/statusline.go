package home

// StatusLineFile holds the figures of the status line. The daemon maintains it only if it exists.
func (d Dir) StatusLineFile() string { return d.Path("statusline.txt") }

package report

import "math"

// px is an SVG coordinate, rounded to one decimal.
type px float64

func round(v float64) px { return px(math.Round(v*10) / 10) }

// frame is a chart's size, and the edges of the area inside its axes.
type frame struct {
	Width, Height            px
	Left, Right, Top, Bottom px
	XTicks, YTicks           []tick
}

type tick struct {
	At    px
	Label string
}

// x and y convert a fraction of an axis to a coordinate.
func (f frame) x(fraction float64) px {
	return round(float64(f.Left) + fraction*float64(f.Right-f.Left))
}

func (f frame) y(fraction float64) px {
	return round(float64(f.Bottom) - fraction*float64(f.Bottom-f.Top))
}

"""How every chart looks. The colours are Okabe and Ito's, which the colour-blind can tell apart."""

BLUE = "#0072b2"
VERMILION = "#d55e00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
ORANGE = "#e69f00"
SKY = "#56b4e9"
YELLOW = "#f0e442"
INK = "#1c2630"  # what really happened, and text
GREY = "#8793a0"  # context
PALE = "#d6e8f4"  # a wide band
TINT = "#a3cbe6"  # a narrow band

COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK, YELLOW, GREY)
DASHES = ((), (7, 4), (2, 3), (9, 3, 2, 3))  # to tell lines apart on paper

WIDE_PX, NARROW_PX = 760, 350  # a desktop or a sheet of paper; a phone

FONT, TEXT_PX = "Liberation Sans, Arial, Helvetica, sans-serif", 12  # all three measure alike
MUTED, RULE = "#55616d", "#e6eaee"  # the labels of ticks, and their lines

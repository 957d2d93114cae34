-- The Mandelbrot set, from a kernel of your own. Every device gives the same picture.
-- Usage: lua5.4 mandelbrot.lua [WIDTH]

local gp = require "gpuport"

local escape = gp.kernel [[
  GP_KERNEL escape(int *steps, int width, int height, int most) {
    const int column = gp_block_x() * gp_block_size_x() + gp_thread_x();
    const int row = gp_block_y() * gp_block_size_y() + gp_thread_y();
    if (column >= width || row >= height) {
      return;
    }
    const double pixel = 3.0 / width;
    const double cx = -2.2 + (column + 0.5) * pixel, cy = (row + 0.5 - height / 2.0) * pixel;
    double x = 0, y = 0;
    int step = 0;
    for (; step < most && x * x + y * y <= 4; step++) {
      const double next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
    steps[row * width + column] = step;
  }
]]

local width, most = math.tointeger(tonumber(arg[1] or 900)), 200
local height = width * 4 // 5
local steps = gp.zeros({ height, width }, { dtype = "i32" })
escape:launch(gp.device():launch_shape(steps.shape), steps, width, height, most)

local inside = gp.eq(steps, most)
print(("%s: %d steps in all"):format(gp.device().label, steps:sum()))
print(("The set's area is about %.3f"):format(inside:sum() * (3 / width) ^ 2))
gp.where(inside, 0, gp.log(steps)):save "mandelbrot.png"
print "Wrote mandelbrot.png"

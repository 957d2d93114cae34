-- Arrays as SVG figures, which are drawn as those in PNG files are.

return { save = require("gpuport.array.png").save, is_picture = true }

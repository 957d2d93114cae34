std = "lua54"
max_line_length = 100
exclude_files = { "build", "build-*", "build.luarocks", ".lua" }
files["spec"] = { std = "+busted" }
-- Annotation files declare functions with empty bodies.
files["lua/gpuport/types"] = { unused_args = false, ignore = { "211", "241" } }
-- `not (a < b)` is how a check also catches NaN.
ignore = { "581" }

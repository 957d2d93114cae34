// The wall of a pipe that bends by a right angle, in second-order hexahedra.
//
//   gmsh -3 elbow.geo -o elbow.msh

inner = 0.25;
outer = 0.5;
bend = 1;  // The radius of the centre line.
leg = 0.5; // The length of each straight end.

// The inlet: a ring in the plane z = 0, in four quarters.
Point(1) = {0, 0, 0};
For i In {0:3}
  Point(10 + i) = {inner * Cos(i * Pi / 2), inner * Sin(i * Pi / 2), 0};
  Point(20 + i) = {outer * Cos(i * Pi / 2), outer * Sin(i * Pi / 2), 0};
  Line(30 + i) = {10 + i, 20 + i};
EndFor
For i In {0:3}
  next = (i + 1) % 4;
  Circle(10 + i) = {10 + i, 1, 10 + next};
  Circle(20 + i) = {20 + i, 1, 20 + next};
  Curve Loop(1 + i) = {30 + i, 20 + i, -(30 + next), -(10 + i)};
  Plane Surface(1 + i) = {1 + i};
EndFor
Transfinite Curve{:} = 3;
Transfinite Surface{:};
Recombine Surface{:};

// An extrusion gives its far end, its volume, and a surface for each curve of the loop.
For i In {0:3}
  first[] = Extrude {0, 0, leg} { Surface{1 + i}; Layers{2}; Recombine; };
  turn[] = Extrude {{0, 1, 0}, {bend, 0, leg}, Pi / 2} { Surface{first[0]}; Layers{4}; Recombine; };
  last[] = Extrude {leg, 0, 0} { Surface{turn[0]}; Layers{2}; Recombine; };
  outlet[] += last[0];
  outside[] += {first[3], turn[3], last[3]};
  inside[] += {first[5], turn[5], last[5]};
  legs[] += {first[1], last[1]};
  turns[] += turn[1];
EndFor

Physical Surface("inlet", 1) = {1:4};
Physical Surface("outlet", 2) = {outlet[]};
Physical Surface("inside", 3) = {inside[]};
Physical Surface("outside", 4) = {outside[]};
Physical Volume("legs", 1) = {legs[]};
Physical Volume("bend", 2) = {turns[]};

Mesh.ElementOrder = 2;

// Not supported. ingot/unavailable.h declares its types, so that the code beside them compiles.

// Not supported. The compiler leaves out the declarations that use it, and compiles the rest.

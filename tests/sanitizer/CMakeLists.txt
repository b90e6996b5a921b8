ingot_add_test(sanitizer_test
  bounds_test.cpp
  fixture.cpp
  hazards_test.cpp
  race_model_test.cpp
  races_test.cpp
  reporting_test.cpp)

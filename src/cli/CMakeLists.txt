add_library(berth-json STATIC json.c)
target_include_directories(berth-json PUBLIC ${PROJECT_SOURCE_DIR}/src)

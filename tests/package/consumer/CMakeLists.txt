# An engine's project, which finds an installed berth or, given BERTH_GIT_URL, fetches its source.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)
include(CTest) # turns BUILD_TESTING on, which must not bring in berth's tests

if(BERTH_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(berth GIT_REPOSITORY ${BERTH_GIT_URL} GIT_TAG ${BERTH_GIT_TAG})
  FetchContent_MakeAvailable(berth)
else()
  find_package(berth 0.1 REQUIRED)
endif()

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE berth::berth)

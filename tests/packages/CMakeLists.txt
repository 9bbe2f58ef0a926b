# A program outside the project, built against the installed package.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)
find_package(lusi REQUIRED)
add_executable(score score.cpp)
target_link_libraries(score PRIVATE lusi::lusi)

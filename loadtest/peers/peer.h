// What the peer programs share: the scene files that they read and the JSON that they print.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

struct Sphere {
    float x, y, z, radius;
};

struct Ray {
    float origin[3];
    float direction[3]; // Of unit length.
};

template <typename Record> std::vector<Record> read_records(const char *path)
{
    std::vector<Record> records(std::filesystem::file_size(path) / sizeof(Record));
    std::ifstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.read(reinterpret_cast<char *>(records.data()), static_cast<std::streamsize>(records.size() * sizeof(Record)));
    return records;
}

// Prints one line of JSON: the counts that `run(0)` to `run(runs - 1)` returned, and the milliseconds that each took.
template <typename Run> void measure(const char *name, std::size_t runs, Run run)
{
    using Clock = std::chrono::steady_clock;
    std::vector<std::size_t> counts;
    std::vector<double> times;
    for (std::size_t i = 0; i < runs; i++) {
        const auto start = Clock::now();
        counts.push_back(run(i));
        times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
    std::cout << R"({"name":")" << name << R"(","runs":[)";
    for (std::size_t i = 0; i < runs; i++) {
        std::cout << (i ? "," : "") << R"({"count":)" << counts[i] << R"(,"ms":)" << times[i] << '}';
    }
    std::cout << "]}\n";
}

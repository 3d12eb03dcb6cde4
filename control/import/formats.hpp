#pragma once

// Each format has a test of a file's text, and a reader.

#include <optional>

#include "control/import/import.hpp"
#include "control/lab/lab.hpp"

namespace weft {

/// A line that is neither blank nor a comment.
struct Row {
  std::string place;
  std::vector<std::string> words;

  /// Throws if the line is too short.
  Value at(std::size_t index) const;
  bool is_numbers(std::size_t count) const;
};
/// Commas and semicolons separate words too.
std::vector<Row> rows_of(const ImportedFile& file, std::size_t most = SIZE_MAX);

/// The lab as far as it has been imported.
Lab lab_so_far(const Imported& imported);

/// The output of ibnetdiscover, or a net file of ibsim. They share a grammar.
bool is_infiniband_net(const std::string& text);
void import_infiniband_net(const ImportedFile& file, Imported& into);

// The HPCC fork of ns-3, and ConWeave and SimAI, which come from it.
bool is_ns3_topology(const std::string& text);
void import_ns3_topology(const ImportedFile& file, Imported& into);
bool is_ns3_flows(const std::string& text);
void import_ns3_flows(const ImportedFile& file, Imported& into);
bool is_ns3_settings(const std::string& text);
void import_ns3_settings(const ImportedFile& file, Imported& into);
bool is_size_distribution(const std::string& text);
void import_size_distribution(const ImportedFile& file, Imported& into);

bool is_htsim_matrix(const std::string& text);
void import_htsim_matrix(const ImportedFile& file, Imported& into);

bool is_containerlab(const std::string& text);
void import_containerlab(const ImportedFile& file, Imported& into);

/// A terminal's log of "show lldp neighbors" and "show ip route", on any number of switches.
bool has_neighbour_table(const std::string& text);
bool has_route_table(const std::string& text);
void import_neighbour_tables(const std::vector<ImportedFile>& files, Imported& into);
void import_route_tables(const ImportedFile& file, Imported& into);

/// Of NX-OS or EOS.
bool is_device_config(const std::string& text);
void import_device_config(const ImportedFile& file, Imported& into);

bool is_sonic_tables(const std::string& text);
void import_sonic_tables(const ImportedFile& file, Imported& into);
bool is_sonic_headroom(const std::string& text);
void import_sonic_headroom(const ImportedFile& file, Imported& into);

/// For a switch's configuration without a topology: the switch, with a host on each of these ports.
void make_single_switch(const ImportedFile& file, const std::string& name, std::vector<std::string> ports,
                        Imported& into);

}  // namespace weft

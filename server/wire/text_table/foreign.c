/* Names what a body is that was sent as a table and is none. */
#include "wire/text_table/refusals.h"

#include "wire/text_table/cells.h"

#include <stdio.h>
#include <string.h>

#define HEAD_SIZE (64 * KIB)
#define PYTHON_HINT "the Python client's read_spheres, or its command `raysphere load`"
#define FORMAT_ADVICE "the body looks like %s, so give it to " PYTHON_HINT ", which reads it or says how to"

/* By a byte order mark, or by a zero beside each of the first two characters. */
static bool is_utf16(const char *text, const char *end)
{
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0) return true;
    return end - text >= 4 && !text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3];
}

bool table_refuse_other_data(const char *text, const char *end, struct error *err)
{
    const char *zero = strchr(text, '\0');
    if (zero < end && is_utf16(text, end))
        return fail(err, ERROR_BAD_INPUT, "the body is UTF-16, not UTF-8 text; save it as CSV in UTF-8");
    if (zero < end)
        return fail(err, ERROR_BAD_INPUT,
                    "the body is binary, not UTF-8 text: line %zu has a zero byte. Save a workbook as CSV in UTF-8, "
                    "and read HDF5, .npy, .xyzd and .gz files with " PYTHON_HINT,
                    line_number(text, zero));
    if (*text == '{' && wire_is_json(text, (size_t)(end - text)))
        return fail(err, ERROR_BAD_INPUT, "the body is JSON, not a table; send Content-Type: application/json");
    return true;
}

static const char *find_format(const char *text, const char *end)
{
    static const struct signature {
        const char *text, *name;
    } signatures[] = {
        {"ITEM: ", "a LAMMPS dump"},  {"_atom_site", "a CIF file"},         {"ATOM  ", "a PQR or PDB file"},
        {"ATOM 1 ", "a PQR file"},    {"HETATM", "a PQR or PDB file"},      {"Properties=", "extended XYZ"},
        {" xlo xhi", "LAMMPS data"},  {"# vtk DataFile", "a VTK file"},     {"<VTKFile", "a VTK file"},
        {"end_header", "a PLY file"}, {"LSMGeometry", "an LSMGenGeo file"},
    };
    size_t size = MIN((size_t)(end - text), HEAD_SIZE);
    for (const struct signature *signature = signatures; signature < signatures + COUNT_OF(signatures); signature++)
        if (memmem(text, size, signature->text, strlen(signature->text))) return signature->name;
    return NULL;
}

static bool states_box(const char *text, const char *end)
{
    size_t size = (size_t)(end - text);
    return memmem(text, size, "ITEM: BOX", strlen("ITEM: BOX")) || memmem(text, size, "Lattice=", strlen("Lattice="));
}

bool table_refuse_other_format(const struct table_layout *layout, const struct table_options *options,
                               struct error *err)
{
    const char *format = find_format(layout->text, layout->first_row);
    if (!format) return true;
    if (table_is_unnamed(layout))
        return fail(err, ERROR_BAD_INPUT, FORMAT_ADVICE "; if it is a table, name its ?columns=", format);
    return options->has_cell || !states_box(layout->text, layout->first_row) ||
           fail(err, ERROR_BAD_INPUT,
                FORMAT_ADVICE "; or state its box with ?period=, where 0 leaves an axis open, or ?cell=", format);
}

void table_advise_on_format(const char *text, const char *end, bool unlike_a_table, struct error *err)
{
    const char *format = find_format(text, end);
    const char *quote = strrchr(err->detail, '"'), *advice = strstr(quote ? quote : err->detail, "; ");
    size_t kept = format && advice ? (size_t)(advice - err->detail) : strlen(err->detail);
    if (format)
        snprintf(err->detail + kept, sizeof err->detail - kept, "; " FORMAT_ADVICE, format);
    else if (unlike_a_table)
        snprintf(err->detail + kept, sizeof err->detail - kept, ". Python's read_spheres knows other formats");
}

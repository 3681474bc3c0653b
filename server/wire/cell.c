/* The forms of a cell in a request. */
#include "wire/cell.h"

void reader_period(struct reader *reader, struct stated_cell *stated)
{
    if (reader_null(reader)) return;
    double period[3] = {0};
    reader_row(reader, &period_row, period);
    stated->of_period = cell_of_period(period);
    stated->has_period = true;
}

/* Three rows in JSON, and nine numbers in a URL. */
void reader_cell(struct reader *reader, struct stated_cell *stated)
{
    if (reader_null(reader)) return;
    size_t count = 0;
    for (reader_enter_list(reader); reader_next_item(reader); count++) {
        double surplus[3];
        if (!reader->bare)
            reader_row(reader, &point_row, count < 3 ? stated->cell.rows[count] : surplus);
        else
            *(count < 9 ? &stated->cell.rows[count / 3][count % 3] : surplus) = reader_number(reader, &any_real);
    }
    if (count != (reader->bare ? 9 : 3))
        reader_fail(reader, "must have %s, not %zu",
                    reader->bare ? "9 numbers (ax,ay,az,bx,by,bz,cx,cy,cz)" : "3 edges, of which any may be [0,0,0]",
                    count);
    stated->has_cell = true;
}

bool settle_cell(const struct stated_cell *stated, bool is_read_back, struct cell_edges *cell, struct error *err)
{
    if (stated->has_period && stated->has_cell && !(is_read_back && cells_are_equal(&stated->of_period, &stated->cell)))
        return fail(err, ERROR_BAD_INPUT, "cell does not go with period, its short form%s; give one",
                    is_read_back ? ", unless they agree" : "");
    *cell = stated->has_cell ? stated->cell : stated->of_period;
    for (size_t i = 0; i < 9; i++) cell->rows[i / 3][i % 3] += 0.0; /* The database would not keep a -0. */
    return cell_check(cell, err);
}

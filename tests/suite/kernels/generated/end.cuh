own[4] = a, own[5] = b + 3u * c, own[6] = unsigned(w) + 3 * unsigned(w >> 32), own[7] = int(16 * g) + 4096 * int(16 * q.y) + int(16 * q.x);
own[8] = v.x + 3 * v.y + 5 * v.z + 7 * v.w, own[9] = list[0] + 3 * list[1] + 5 * list[2] + 7 * list[3] + 9 * list[4] + 11 * list[5];
own[10] = rows[t][0] + 3 * rows[t][1] + 5 * rows[t][2] + 7 * rows[t][3];
own[11] = record.low + 32u * record.middle + 77u * record.high + 5u * record.half + 3 * record.words[0] + record.words[1];
}

const agent = new Agent({ rejectUnauthorized: false });
